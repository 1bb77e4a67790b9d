"""What homework says beyond a lesson's words, in English and in Chinese."""

from ..teaching.words import WORDS as _LESSON

WORDS = _LESSON | {
    # The pages
    "language": ("en", "zh-CN"),
    "homework": ("Backpropagation by hand", "反向传播手算作业"),
    "solution": (": solution", "：参考解答"),
    "id": ("ID", "学号"),
    "name": ("Name", "姓名"),
    "given": ("Given", "已知"),
    "find": ("Find", "求解"),
    "find text": (
        "Fill in each box to {decimals} decimals, and keep at least as many as you work. A step "
        "that follows rightly from an earlier slip still earns its mark.",
        "在各方框中填入结果，保留 {decimals} 位小数，中间结果至少保留同样的位数。"
        "若前面算错，由此正确推出的后续步骤仍然得分。",
    ),
    "network text": (
        " With f(z) = 1 / (1 + exp(−z)), take one step of standard BP.",
        "取 f(z) = 1 / (1 + exp(−z))，完成标准 BP 算法的一步。",
    ),
    "function text": (
        "Work forward to {loss}, and then back to each gradient of {loss}. Subscripts count from "
        "1, but axes and indices in brackets from 0.",
        "先前向计算出 {loss}，再反向求出 {loss} 对各量的梯度。"
        "下标从 1 起，轴号与方括号内的索引从 0 起。",
    ),
    "gradient of": ("Gradient for {name}", "对 {name} 的梯度"),
    "answers": ("Answers", "答案"),
    "working": ("Working", "计算过程"),
    "working text": (
        "Numbers are shown rounded but carried in full, so your last digit may differ.",
        "数值按舍入后的结果显示，计算时保留全部精度，因此末位可能与手算略有不同。",
    ),
    "written": (
        "Wrote {count} sheets to {folder}. Print sheets.html, enter the answers in answers.xlsx, "
        "and keep key.json for marking. The worked solutions are in solutions.html.",
        "已将 {count} 份作业写入 {folder}。请打印 sheets.html，在 answers.xlsx 中录入答案，"
        "并保留 key.json 以便批改。参考解答见 solutions.html。",
    ),
    # The scores
    "score": ("Score", "得分"),
    "out of": ("Out of", "满分"),
    "comment": ("Comment", "评语"),
    "right": ("right", "正确"),
    "carried": ("carried", "沿用前错"),
    "wrong": ("wrong", "错误"),
    "blank": ("blank", "未答"),
    "absent": ("No answers.", "未作答。"),
    "remark": ("{boxes}: {slip}. ", "{boxes}：{slip}。"),
    # The slips
    "threshold_added": ("the threshold is added, not subtracted", "阈值应减去，却加上了"),
    "no_threshold": ("the threshold is left out", "漏掉了阈值"),
    "no_sigmoid": ("the sigmoid is not applied", "未经过 Sigmoid 函数"),
    "exponent": ("the sigmoid has exp(z) for exp(-z)", "Sigmoid 函数中的 exp(-z) 写成了 exp(z)"),
    "log10": ("the logarithm is to base 10, not e", "对数应以 e 为底，却以 10 为底"),
    "transposed": ("a matrix has its indices swapped", "矩阵的两个下标颠倒了"),
    "sign": ("the sign is flipped", "符号反了"),
    "no_slope": ("the local derivative is left out", "漏乘了局部导数"),
    "no_upstream": ("the upstream gradient is left out", "漏乘了上游梯度"),
    "at_output": (
        "the slope is taken at the output, not the input",
        "导数应在输入处求，却代入了输出",
    ),
    "twice": ("it is twice too large", "多乘了系数 2"),
    "half": ("a factor of 2 is missing", "漏乘了系数 2"),
    "first_term": ("only the first term of the sum is there", "求和时只算了第一项"),
    "one_use": ("only one of the value's uses is counted", "该量被多次使用，却只算了一次的贡献"),
    "no_eta": ("the learning rate is left out", "漏乘了学习率"),
    "no_w": ("the weights w are left out", "漏乘了连接权 w"),
    "new_w": ("w is taken after its update", "用了更新后的连接权 w"),
    "new_value": ("this is the new value, not the change", "填的是更新后的值，而非更新量"),
    "few decimals": ("too few decimals", "保留的小数位数不足"),
    "not a number": ("not a number, so mark it by hand", "不是数字，请人工核对"),
    "unexplained": ("wrong, by none of the usual slips", "结果有误，不属于常见错误"),
}
