"""The labels of the layers' slides, in English and in Chinese."""


def _slide(key: str, title: tuple[str, str], *text: str) -> dict[str, tuple[str, str]]:
    english, chinese = text
    return {f"{key} title": title, f"{key} text": (english, chinese)}


_COMPUTE = ("{layer}: compute {y}", "{layer}：计算 {y}")
_TO_X = ("{layer}: back to {x}", "{layer}：传回 {x}")
_BACK = ("{layer}: back from {y}", "{layer}：从 {y} 传回")
_TIME_BACK = (
    "{layer}: back through step {t} of {count}",
    "{layer}：反向经过第 {t} 步，共 {count} 步",
)

LAYER_WORDS = {
    "linear": ("Linear layer", "全连接层"),
    "relu": ("ReLU", "ReLU 函数"),
    "tanh": ("Tanh", "tanh 函数"),
    "sigmoid": ("Sigmoid", "Sigmoid 函数"),
    "convolution": ("Convolution", "卷积"),
    "max pool": ("Max pooling", "最大池化"),
    "mean pool": ("Average pooling", "平均池化"),
    "embedding": ("Embedding", "嵌入层"),
    "dropout": ("Dropout", "随机失活"),
    "layer norm": ("Layer normalization", "层规范化"),
    "batch norm": ("Batch normalization", "批规范化"),
    "other layer": ("Layer", "网络层"),
    "rnn": ("RNN", "循环网络"),
    "gru": ("GRU", "GRU 网络"),
    "lstm": ("LSTM", "LSTM 网络"),
    "heads": ("Projection into heads", "多头投影"),
    "attention weights": ("Attention weights", "注意力权重"),
    "mixing": ("Attention", "注意力"),
    "one entry": ("One entry", "以一项为例"),
    "one query": ("One query", "以一个查询为例"),
    "bias": ("Bias", "偏置"),
    "other channels": ("other channels", "其余通道"),
    "other samples": ("other samples", "其余样例"),
    "Q": ("Queries", "查询"),
    "K": ("Keys", "键"),
    "V": ("Values", "值"),
    "score": ("Score", "得分"),
    "joined": ("All heads", "合并各头"),
    "input gate": ("Input gate", "输入门"),
    "forget gate": ("Forget gate", "遗忘门"),
    "output gate": ("Output gate", "输出门"),
    "reset gate": ("Reset gate", "重置门"),
    "update gate": ("Update gate", "更新门"),
    "candidate": ("Candidate", "候选值"),
    "cell state": ("Cell state", "记忆单元"),
    "hidden state": ("Hidden state", "隐状态"),
    "weighted sum": ("Weighted sum", "加权和"),
    "sent to h": ("To the h before", "传给前一步的 h"),
    "sent to c": ("To the c before", "传给前一步的 c"),
    "same weights": ("same weights", "权重相同"),
    "time": ("Time step t", "时间步 t"),
    "padded": (" Outside its edges the input counts as 0.", "输入的边界之外按 0 计。"),
    "groups": (
        " Kernel o sees only its group's channels, which start at cₒ.",
        "卷积核 o 只作用于本组的通道，这些通道从 cₒ 开始。",
    ),
    "planes": (
        " Shown: sample {n}, input channel {c}, kernel {o}.",
        "图中是样例 {n}、输入通道 {c}、卷积核 {o}。",
    ),
    "plane": (" Shown: sample {n}, channel {c}.", "图中是样例 {n} 的通道 {c}。"),
    "first head": (" Shown: the first sample and head.", "图中是第一个样例的第一个头。"),
    "masked": (" The mask M is −∞ at hidden keys.", "掩码 M 在被遮住的键处为 −∞。"),
    "skipped": (
        " Of the {count} steps, the first two and the last two are shown.",
        "共 {count} 步，这里展示最前和最后各两步。",
    ),
    "gru delta": (
        " δ′ is δ with the candidate's part scaled by the reset gate.",
        "δ′ 由 δ 中候选值的部分乘以重置门得到。",
    ),
    **_slide(
        "linear", _COMPUTE,
        "Each output o is a weighted sum of the inputs k, with its own row of weights.",
        "每个输出 o 是各输入 k 的加权和，所用的是权重矩阵中它自己的那一行。",
    ),
    **_slide(
        "linear back W", ("{layer}: the gradient of {W}", "{layer}：{W} 的梯度"),
        "A weight joins one input to one output. Its gradient is that input times that output's "
        "gradient, summed over the samples.",
        "一个权重连接一个输入和一个输出，其梯度是该输入与该输出的梯度之积，再对各样例求和。",
    ),
    **_slide(
        "linear back x", _TO_X,
        "An input feeds every output, so it collects their gradients through its own weights.",
        "每个输入都连到所有输出，因此经权重矩阵中对应的一列汇总各输出的梯度。",
    ),
    **_slide(
        "activation", _COMPUTE,
        "The activation function acts on each entry by itself.",
        "激活函数分别作用于每个元素。",
    ),
    **_slide(
        "activation back", _TO_X,
        "Each entry's gradient is multiplied by the slope f′ of the function at that entry.",
        "每个元素的梯度乘以激活函数在该处的导数 f′。",
    ),
    **_slide(
        "relu back", _TO_X,
        "The slope f′ is 1 where the input was positive, and there the gradient passes. Elsewhere "
        "it stops.",
        "输入为正之处导数 f′ 为 1，梯度原样通过；其余各处梯度被截断。",
    ),
    **_slide(
        "convolution", _COMPUTE,
        "The kernel {W} slides over {x}. At each place, its products with the patch under it are "
        "summed into one entry.",
        "卷积核 {W} 在 {x} 上滑动，每到一处就与下方的图块逐项相乘再求和，得到输出的一个元素。",
    ),
    **_slide(
        "convolution back W",
        ("{layer}: the gradient of the kernel {W}", "{layer}：卷积核 {W} 的梯度"),
        "An entry of the kernel met one entry of every patch. Its gradient sums those entries, "
        "each times the gradient of the output that its patch made.",
        "卷积核的一个元素与每个图块中的一个元素相乘过。"
        "把这些元素分别乘以相应输出的梯度再求和，就是它的梯度。",
    ),
    **_slide(
        "convolution back x", _TO_X,
        "Each output sends the kernel, times its own gradient, back to the patch that it came "
        "from. Where patches overlap, these add up.",
        "每个输出把卷积核乘以自己的梯度，传回它所来自的图块；图块重叠之处相加。",
    ),
    **_slide(
        "max pool", _COMPUTE,
        "Each pooling window keeps its largest entry, the winner, which is circled.",
        "每个池化窗口只保留最大的元素，即图中圈出的胜者。",
    ),
    **_slide(
        "max pool back", _TO_X,
        "Each pooling window's winner gets the gradient, and the others get none. If m entries "
        "tie, they share it.",
        "每个池化窗口的梯度全部交给胜者，其余元素得 0；若有 m 个元素并列，则由它们平分。",
    ),
    **_slide(
        "mean pool", _COMPUTE,
        "Each pooling window gives the mean of its entries.",
        "每个池化窗口输出其中各元素的均值。",
    ),
    **_slide(
        "mean pool back", _TO_X,
        "Each pooling window's gradient is spread evenly over its entries.",
        "每个池化窗口的梯度平均分给其中的各元素。",
    ),
    **_slide(
        "embedding", _COMPUTE,
        "Each index in {x} picks a row of the table {W}.",
        "{x} 中的每个索引从表 {W} 中取出一行。",
    ),
    **_slide(
        "embedding back", _BACK,
        "A row collects the gradient of each place that picked it. A padding row gets none.",
        "每一行汇总所有取用过它的位置的梯度；填充行没有梯度。",
    ),
    **_slide(
        "dropout", _COMPUTE,
        "The mask m is 0 with probability p, and else 1. Dividing by 1 − p keeps the mean.",
        "掩码 m 以概率 p 取 0，否则取 1。除以 1 − p 使均值不变。",
    ),
    **_slide(
        "dropout back", _TO_X,
        "The gradient goes through the same mask.",
        "梯度经过同一个掩码。",
    ),
    **_slide(
        "layer norm", _COMPUTE,
        "Each sample n is standardized over its features k, then scaled and shifted.",
        "每个样例 n 在其各特征 k 上标准化，再缩放和平移。",
    ),
    **_slide(
        "layer norm back", _BACK,
        "An input also moves its sample's mean and variance. That gives the two subtracted terms.",
        "每个输入还会影响所在样例的均值和方差，由此得到被减去的两项。",
    ),
    **_slide(
        "batch norm", _COMPUTE,
        "Each channel k is standardized over all samples and places n, then scaled and shifted.",
        "每个通道 k 在所有样例和位置 n 上标准化，再缩放和平移。",
    ),
    **_slide(
        "batch norm back", _BACK,
        "An input also moves the batch's mean and variance. That gives the two subtracted terms.",
        "每个输入还会影响整批的均值和方差，由此得到被减去的两项。",
    ),
    **_slide(
        "other layer", _COMPUTE,
        "This layer is made of several ops.",
        "该层由多个运算组成。",
    ),
    **_slide(
        "other layer back", _BACK,
        "The chain rule through the layer's ops gives these.",
        "对该层的各运算依次应用链式法则，得到以下梯度。",
    ),
    **_slide(
        "time step", ("{layer}: time step {t} of {count}", "{layer}：第 {t} 步，共 {count} 步"),
        "Unrolled in time, each step is a layer, and all share the weights {Wih} and {Whh}.",
        "按时间展开后，每一步相当于一层，各步共享权重 {Wih} 和 {Whh}。",
    ),
    **_slide(
        "time step back", _TIME_BACK,
        "The gradient of h is what its output gets, plus what the next step sent back. δ is the "
        "gradient of a weighted sum.",
        "h 的梯度是其输出所得的梯度与后一步传回的梯度之和。δ 是加权和的梯度。",
    ),
    **_slide(
        "lstm back", _TIME_BACK,
        "δ is the gradient of a gate's weighted sum. γ comes back along the cell state, where it "
        "meets only the forget gate.",
        "δ 是各门加权和的梯度。γ 沿记忆单元传回，途中只经过遗忘门。",
    ),
    **_slide(
        "shared back",
        ("{layer}: shared weights sum over time", "{layer}：共享权重的梯度按时间求和"),
        "The same weights served at every step, so each gradient is a sum of {count} parts, one "
        "from each step.",
        "每一步用的是同一组权重，因此其梯度是 {count} 项之和，每步贡献一项。",
    ),
    **_slide(
        "fading back", ("{layer}: the gradient through time", "{layer}：梯度随时间的变化"),
        "Each step back multiplies the gradient again, so it tends to fade or to grow by a steady "
        "factor. The size of h's gradient is {last} at the last step, and {first} at the first.",
        "每往回一步，梯度就再乘一次，因此往往按固定的比例衰减或增大。"
        "h 的梯度大小在最后一步是 {last}，到第一步是 {first}。",
    ),
    **_slide(
        "heads", ("{layer}: from {x}", "{layer}：由 {x} 得到"),
        "Each position i is projected, and each head h takes its own slice of the features.",
        "对每个位置 i 作线性投影，每个头 h 取其中属于自己的那一段特征。",
    ),
    **_slide(
        "heads back", _TO_X,
        "With the heads' gradients side by side in G, this is a linear layer. i runs over all "
        "positions and samples.",
        "把各头的梯度并排写成 G，这就是一个全连接层。i 取遍所有位置和样例。",
    ),
    **_slide(
        "attention", _COMPUTE,
        "Each query i scores each key j. Softmax turns its scores into weights that sum to 1.",
        "每个查询 i 为每个键 j 打分，再经 softmax 化为总和为 1 的权重。",
    ),
    **_slide(
        "attention back", _BACK,
        "The gradient goes through softmax to the scores S. Each score is a product of a query and "
        "a key, and each of those gets the other.",
        "梯度经 softmax 传到得分 S。得分是查询与键的内积，因此二者各以对方为局部导数。",
    ),
    **_slide(
        "mixing", _COMPUTE,
        "Each query takes a mean of the values {V}, by its row of the weights {A}.",
        "每个查询按权重 {A} 中自己的那一行，对值 {V} 加权平均。",
    ),
    **_slide(
        "mixing back", _BACK,
        "A value gets the gradient of each query, as far as that query attended to it.",
        "每个值按各查询对它的注意程度，分得这些查询的梯度。",
    ),
}  # fmt: skip
