"""Simulated students. They read their numbers off the printed sheet, and work with `math` alone."""

import csv
import html
import math
import re

import tinygrad_xg as xg


def set_homework(home, count, *problem, **options):
    """Write the sheets into home/set, and return the numbers that each student is given."""
    roster = home / "roster.csv"
    roster.write_text("id\n" + "".join(f"{i:05}\n" for i in range(1, count + 1)))
    xg.homework.write(roster, home / "set", *problem, **options)
    return dict(read_sheet(path) for path in sorted((home / "set/sheets").iterdir()))


def read_sheet(path):
    page = path.read_text("utf-8")
    numbers = re.findall(r"<span>(−?[\d.]+)</span>", page)
    return html.unescape(re.search("<b>(.*?)</b>", page)[1]), [
        float(x.replace("−", "-")) for x in numbers
    ]


def hand_in(home, answers):
    """Write the answers, which are by id and then by column, and return the table's path."""
    columns = list({column: None for each in answers.values() for column in each})
    with open(home / "answers.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", *columns])
        writer.writeheader()
        writer.writerows({"id": id} | each for id, each in answers.items())
    return home / "answers.csv"


def marked(home, answers, **options):
    scores = xg.homework.mark(home / "set", hand_in(home, answers), **options)
    return scores.set_index(scores.columns[0])


HABITS = ("at the end", "each box", "each operation")


class Student:
    """`habit` says when they round. `slip` is the quantity that they get wrong, and how."""

    def __init__(self, habit="at the end", slip=("", ""), decimals=4):
        self.habit, self.slip, self.decimals, self.answers = habit, slip, decimals, {}

    def r(self, x):
        """The result of one operation."""
        return round(x, self.decimals) if self.habit == "each operation" else x

    def box(self, column, x):
        """Write x down, and return what they go on with."""
        self.answers[column] = f"{x:.{self.decimals}f}"
        return x if self.habit == "at the end" else round(x, self.decimals)

    def slips(self, quantity, how):
        return self.slip == (quantity, how)

    def sign(self, quantity):
        return -1 if self.slips(quantity, "sign") else 1

    def sigmoid(self, z):
        return self.r(1 / (1 + self.r(math.exp(-z))))

    def dot(self, a, b):
        return sum(self.r(x * y) for x, y in zip(a, b, strict=True))

    def layer(self, name, inputs, weights, thresholds):
        columns = weights if self.slips(name, "transposed") else zip(*weights, strict=True)
        outputs = []
        for i, (column, threshold) in enumerate(zip(columns, thresholds, strict=True), 1):
            sign = {(name, "threshold_added"): 1, (name, "no_threshold"): 0}.get(self.slip, -1)
            z = self.dot(inputs, column) + sign * threshold
            z = -z if self.slips(name, "exponent") else z
            out = z if self.slips(name, "no_sigmoid") else self.sigmoid(z)
            outputs.append(self.box(f"{name}_{i}", out))
        return outputs

    def slope(self, name, out):
        out = self.sigmoid(out) if self.slips(name, "at_output") else out
        return 1 if self.slips(name, "no_slope") else self.r(out * (1 - out))

    def update(self, name, index, eta, term, below, old):
        eta = 1 if self.slips(name, "no_eta") else eta
        change = self.sign(name) * self.r(self.r(eta * term) * below)
        return self.box(f"{name}_{index}", change + old * self.slips(name, "new_value"))

    def updates(self, names, eta, terms, inputs, weights, thresholds):
        changes = {}
        for j, term in enumerate(terms):
            for i, below in enumerate(inputs):
                pair = (
                    (terms[i], inputs[j]) if self.slips(names[0], "transposed") else (term, below)
                )
                changes[i, j] = self.update(names[0], f"{i + 1}{j + 1}", eta, *pair, weights[i][j])
            self.update(names[1], j + 1, eta, term, -1, thresholds[j])
        return changes

    def network(self, numbers, d=2, q=2, l=1):
        numbers = iter(numbers)

        def take(n):
            return [next(numbers) for _ in range(n)]

        x, y, (eta,) = take(d), take(l), take(1)
        v, gamma, w, theta = [take(q) for _ in x], take(q), [take(l) for _ in range(q)], take(l)
        b = self.layer("b", x, v, gamma)
        yhat = self.layer("yhat", b, w, theta)
        g = []
        for j in range(l):
            miss = 1 if self.slips("g", "no_upstream") else y[j] - yhat[j]
            factor = 2 if self.slips("g", "twice") else self.sign("g")
            g.append(self.box(f"g_{j + 1}", factor * self.slope("g", yhat[j]) * miss))
        changes = self.updates(("delta_w", "delta_theta"), eta, g, b, w, theta)
        e = []
        for h in range(q):
            row = [w[j][h] for j in range(l)] if self.slips("e", "transposed") else w[h]
            row = [row[j] + changes[h, j] * self.slips("e", "new_w") for j in range(l)]
            row = [1] * l if self.slips("e", "no_w") else row
            n = 1 if self.slips("e", "first_term") else l
            back = self.sign("e") * self.dot(row[:n], g[:n])
            e.append(self.box(f"e_{h + 1}", self.slope("e", b[h]) * back))
        self.updates(("delta_v", "delta_gamma"), eta, e, x, v, gamma)
        return self.answers

    def function(self, numbers):
        """The problem `LAYER`."""
        w11, w12, w21, w22, x1, x2, c = numbers
        W, x, two = [[w11, w12], [w21, w22]], [x1, x2], (0, 1)
        turned = [[w11, w21], [w12, w22]]

        def boxes(name, values):
            return [self.box(f"{name}_{i + 1}", values[i]) for i in two]

        z = boxes("z", [self.dot(r, x) for r in (turned if self.slips("z", "transposed") else W)])
        a = boxes("a", [z[i] + c for i in two])
        h = boxes("h", [self.sigmoid(-a[i] if self.slips("h", "exponent") else a[i]) for i in two])
        p = boxes("p", [h[i] * a[i] for i in two])
        s = self.box("s", sum(p))
        self.box("L", s * s)
        ds = self.box("grad_s", s if self.slips("grad_s", "half") else 2 * s)
        dp = boxes("grad_p", [self.sign("grad_p") * ds] * 2)
        up = [1, 1] if self.slips("grad_h", "no_upstream") else dp
        dh = boxes("grad_h", [up[i] * a[i] for i in two])
        direct = [0 if self.slips("grad_a", "one_use") else self.r(dp[i] * h[i]) for i in two]
        da = boxes("grad_a", [direct[i] + self.r(dh[i] * self.slope("grad_a", h[i])) for i in two])
        dz = boxes("grad_z", da)
        self.box("grad_c", da[0] if self.slips("grad_c", "first_term") else sum(da))
        for i in two:
            boxes_of_row = [dz[i] * x[j] for j in two]
            for j in two:
                self.box(f"grad_W_{i + 1}{j + 1}", boxes_of_row[j])
        back = W if self.slips("grad_x", "transposed") else turned
        boxes("grad_x", [self.dot(row, dz) for row in back])
        return self.answers


def layer(W, x, c):
    z = W @ x
    a = z + c
    h = a.sigmoid()
    p = h * a
    s = p.sum()
    return s**2


LAYER = xg.homework.Function(layer, {"W": (2, 2), "x": (2,), "c": ()})
