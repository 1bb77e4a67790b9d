"""Every label of a lesson, in English and in Chinese with the book's terms."""

from typing import Any

from .layers.words import LAYER_WORDS

LANGUAGES = ("en", "zh")

WORDS = {
    # The page
    "title": ("Backpropagation from {loss}", "从 {loss} 反向传播"),
    "forward": ("Forward pass", "前向传播"),
    "backward": ("Backward pass", "反向传播"),
    "back": ("Back", "上一步"),
    "next": ("Next", "下一步"),
    "step": ("Step", "步骤"),
    "whole": ("Whole graph", "全图"),
    "theme": ("Light or dark", "浅色或深色"),
    "keys": ("← and → step through it", "按 ← 和 → 逐步查看"),
    "slides": ("All slides", "全部页面"),
    "close": ("Close", "关闭"),
    "open layer": ("Open the layer: op by op", "展开该层：逐个运算"),
    "close layer": ("Close the layer", "收起该层"),
    "play": ("Go through the entries", "逐项演示"),
    "every number": ("Show every number", "查看全部数值"),
    # The drawing
    "constant": ("Constant", "常量"),
    "parameter": ("Parameter", "参数"),
    "computed": ("Computed", "中间结果"),
    "loss": ("Loss", "损失"),
    "folded": ("Layer, or several ops", "网络层或多个运算"),
    "value": ("value", "数值"),
    "grad": ("grad", "梯度"),
    "ops": ("ops: {ops}, parameters: {parameters:,}", "运算 {ops} 个，参数 {parameters:,} 个"),
    # Any graph
    "inputs": ("What we start from", "初始值"),
    "inputs text": (
        "The forward pass computes {loss} from these. The backward pass then finds how {loss} "
        "changes with each parameter.",
        "前向传播由这些值算出 {loss}，反向传播再求出 {loss} 对每个参数的梯度。",
    ),
    "more": (" {count} more are not listed.", "另有 {count} 个未列出。"),
    "abridged": (
        " This graph is large, so only the steps between the boxes of its drawing are shown.",
        "计算图较大，这里只展示图中各方框之间的步骤。",
    ),
    "compute": ("Compute {out}", "计算 {out}"),
    "compute text": (
        "Apply {op}, and keep its inputs for the backward pass.",
        "执行 {op} 运算，并保存其输入，供反向传播使用。",
    ),
    "seed": ("Start at {loss}", "从 {loss} 出发"),
    "seed text": (
        "{loss} changes one for one with itself. From here the ops are visited in reverse, so "
        "that each gradient is complete before it is passed on.",
        "{loss} 对自身的导数为 1。由此按相反的顺序访问各运算，保证每个梯度累加完毕后才继续传递。",
    ),
    "given seed text": (
        "The pass starts from the upstream gradient that was given.",
        "反向传播从给定的上游梯度开始。",
    ),
    "send": ("From {out} back to {input}", "从 {out} 传回 {input}"),
    "entrywise text": (
        "The chain rule through {op}: upstream gradient times local derivative.",
        "对 {op} 应用链式法则：上游梯度乘以局部导数。",
    ),
    "rule text": (
        "The chain rule through {op}: upstream gradient times Jacobian, as one formula.",
        "对 {op} 应用链式法则：上游梯度乘以雅可比矩阵，合写成一个公式。",
    ),
    "product text": (
        "The chain rule through {op}: the local derivative of a product is its other factor, "
        "transposed where the shapes need it.",
        "对 {op} 应用链式法则：乘积的局部导数就是另一个因子，必要时转置以匹配形状。",
    ),
    "broadcast text": (
        " {input} was broadcast, so the gradients of its copies are summed.",
        "{input} 经过了广播，因此要把各副本的梯度相加。",
    ),
    "uses text": (
        " {input} is used {uses} times, so its gradient is a sum. This is part {use}.",
        "{input} 被使用了 {uses} 次，其梯度是各次贡献之和，这是第 {use} 项。",
    ),
    "op": ("Forward", "前向计算"),
    "formula": ("Formula", "公式"),
    "numbers": ("In numbers", "代入数值"),
    "upstream": ("Upstream gradient", "上游梯度"),
    "local": ("Local derivative", "局部导数"),
    "local entries": ("Local slopes", "逐元素导数"),
    "jacobian": ("Local Jacobian", "局部雅可比矩阵"),
    "operand": ("From the forward pass", "前向传播的值"),
    "operand in": ("Input", "输入"),
    "contribution": ("Chain rule", "链式法则"),
    "axis": ("axis", "轴"),
    "unbroadcast": ("Sum over axis {axes}", "沿第 {axes} 轴求和"),
    "running": ("Sum so far", "目前的累加值"),
    "total": ("Sum of all uses", "各次贡献之和"),
    "hook": ("After its hook", "经钩子修改后"),
    "gradient": ("Gradient", "梯度"),
    "gradients": ("The gradients", "所求的梯度"),
    "gradients text": (
        "These are what backward() adds to each .grad. Gradient descent moves against them.",
        "backward() 加到各参数 .grad 上的正是这些值。梯度下降沿其反方向更新参数。",
    ),
    # The comments in NumPy code
    "source": (
        "Return {loss}, and its gradient for each parameter.",
        "返回 {loss} 及其对各参数的梯度。",
    ),
    "source broadcast": ("summed, since it was broadcast", "经过广播，故求和"),
    "source again": ("used again, so add", "再次使用，故累加"),
    "source inputs": (
        "The inputs are too large to list. They are in lesson.inputs.",
        "输入太大，不在此列出，见 lesson.inputs。",
    ),
    # The book's network
    "book title": ("One step of the BP algorithm", "误差逆传播（BP）算法的一步"),
    "input layer": ("Input layer", "输入层"),
    "hidden layer": ("Hidden layer", "隐层"),
    "output layer": ("Output layer", "输出层"),
    "book values": ("Forward values", "前向计算的值"),
    "book gradients": ("Gradient terms and updates", "梯度项与更新量"),
    "for": ("For {indices}", "代入 {indices}"),
    "by hand": ("Hand formula", "手推公式"),
    "autograd": ("Autograd", "自动微分"),
    "equation": ("Equation ({number})", "式 ({number})"),
    "figure": ("Fig 5.7", "图 5.7"),
    "differ": (
        " They differ by {difference}, which is more than rounding.",
        "两者相差 {difference}，超出了舍入误差。",
    ),
    "sample": ("The training sample", "训练样例"),
    "sample text": (
        "A network with d = {d} input, q = {q} hidden and l = {l} output neurons learns from one "
        "sample. Each threshold is subtracted, and f is the sigmoid.",
        "网络有 d = {d} 个输入神经元、q = {q} 个隐层神经元和 l = {l} 个输出神经元，"
        "现用一个样例训练。阈值从输入中减去，f 是 Sigmoid 函数。",
    ),
    "x": ("Attributes", "属性"),
    "y": ("Label", "标记"),
    "weights": ("Weights", "连接权"),
    "thresholds": ("Thresholds", "阈值"),
    "eta": ("Learning rate", "学习率"),
    "alpha": ("Input of the hidden neurons", "隐层神经元的输入"),
    "alpha text": (
        "Each hidden neuron receives a weighted sum of the attributes.",
        "每个隐层神经元接收各属性值按连接权的加权和。",
    ),
    "b": ("Output of the hidden neurons", "隐层神经元的输出"),
    "b text": (
        "The neuron subtracts its threshold and applies the activation function.",
        "神经元将输入减去阈值，再经激活函数处理。",
    ),
    "beta": ("Input of the output neurons", "输出层神经元的输入"),
    "beta text": (
        "Each output neuron receives a weighted sum of the hidden outputs.",
        "每个输出层神经元接收隐层输出按连接权的加权和。",
    ),
    "yhat": ("Output of the network", "网络的输出"),
    "yhat text": (
        "Again a threshold is subtracted and the activation function applied.",
        "同样减去阈值，再经激活函数处理。",
    ),
    "E": ("Error on this sample", "该样例上的均方误差"),
    "E text": (
        "The half is there to cancel the 2 that comes from differentiating the square.",
        "系数 1/2 是为了在求导时与平方产生的 2 相消。",
    ),
    "g": ("Gradient term, output layer", "输出层神经元的梯度项"),
    "g text": (
        "The miss, times the slope of the sigmoid (5.9). Note the sign: g is a negative gradient.",
        "输出的偏差乘以 Sigmoid 函数的导数（式 5.9）。注意符号：g 是负梯度。",
    ),
    "delta_w": ("Update of the weights w", "连接权 w 的更新量"),
    "delta_w text": (
        "Learning rate, times the gradient term above the weight, times the output below it.",
        "学习率乘以该连接上端的梯度项，再乘以其下端的输出。",
    ),
    "delta_theta": ("Update of the thresholds θ", "阈值 θ 的更新量"),
    "delta_theta text": (
        "A threshold acts as a weight whose input is always −1.",
        "阈值可看作输入固定为 −1 的哑结点所对应的连接权。",
    ),
    "e": ("Gradient term, hidden layer", "隐层神经元的梯度项"),
    "e text": (
        "The error flows back: each hidden neuron collects g through the weights w, as they were "
        "before the update.",
        "误差逆向传播：每个隐层神经元经连接权 w（更新前的值）汇总各梯度项 g。",
    ),
    "delta_v": ("Update of the weights v", "连接权 v 的更新量"),
    "delta_v text": (
        "The same rule as for w, one layer down.",
        "与 w 的更新规则相同，只是下移了一层。",
    ),
    "delta_gamma": ("Update of the thresholds γ", "阈值 γ 的更新量"),
    "delta_gamma text": (
        "The same rule as for θ, one layer down.",
        "与 θ 的更新规则相同，只是下移了一层。",
    ),
    "update": ("Take the step", "更新连接权与阈值"),
    "update text": (
        "Each of the four kinds of parameter has its update added. Standard BP now goes on to the "
        "next sample.",
        "四类参数各自加上其更新量。标准 BP 算法随后处理下一个样例。",
    ),
    "new weights": ("New weights", "新的连接权"),
    "new thresholds": ("New thresholds", "新的阈值"),
    "before": ("Error before", "更新前的误差"),
    "after": ("Error after", "更新后的误差"),
    "largest": ("largest gap", "最大差值"),
    "difference": ("Hand against autograd", "手推与自动微分之差"),
    # The command
    "melon": (
        "Melon {number} of data set {version}: {verdict}",
        "西瓜数据集 {version} 的第 {number} 号瓜：{verdict}",
    ),
    "ripe": ("ripe", "好瓜"),
    "unripe": ("not ripe", "坏瓜"),
    "wrote": ("Wrote {path}", "已写入 {path}"),
    "open": (". Open it, and step with the arrow keys.", "。打开后可用方向键逐步查看。"),
} | LAYER_WORDS


class Words:
    """The labels of one language: `say("compute", out="h")` is "Compute h"."""

    def __init__(self, lang: str, table: dict[str, tuple[str, str]] = WORDS) -> None:
        if lang not in LANGUAGES:
            raise ValueError(f"lang is 'en' for English or 'zh' for Chinese, not {lang!r}")
        self.lang, self.table = lang, table

    def __call__(self, key: str, /, **blanks: Any) -> str:
        return self.table[key][LANGUAGES.index(self.lang)].format(**blanks)
