"""Every label of a plot, in English and in Chinese with the book's terms."""

from ..words import Words

LABELS = {
    # Training
    "epoch": ("Epoch", "训练轮数"),
    "loss axis": ("Loss", "损失"),
    "training": ("training", "训练集"),
    "validation": ("validation", "验证集"),
    "best": ("lowest validation loss", "验证集损失最低"),
    "layer": ("Layer, from input to output", "层（从输入到输出）"),
    "gradient size": ("Gradient size (root mean square)", "梯度大小（均方根）"),
    "start": ("start", "起点"),
    # k-means
    "round": ("After round {number}: E = {error:.4g}", "第 {number} 轮迭代后：E = {error:.4g}"),
    # Resampling
    "before": ("Before", "采样前"),
    "after": ("After {sampler}", "{sampler} 采样后"),
    "new": ("new", "新样本"),
    "repeated": ("repeated", "重复的样本"),
    "removed": ("removed", "去除的样本"),
    # Bias and variance
    "error": ("Expected error", "泛化误差"),
    "bias2": ("Bias²", "偏差"),
    "bias2 and noise": ("Bias² + noise", "偏差 + 噪声"),
    "variance": ("Variance", "方差"),
    "noise": ("Noise", "噪声"),
    "squared error": ("Squared error", "平方误差"),
    "complexity": ("Complexity", "模型复杂度"),
    "lowest": ("lowest", "最低点"),
    # Maps
    "row": ("Row", "行"),
    "column": ("Column", "列"),
    "distance": ("Mean distance to the neighbours", "与相邻神经元的平均距离"),
}


def labels(lang: str) -> Words:
    """The labels of one language."""
    return Words(lang, LABELS)
