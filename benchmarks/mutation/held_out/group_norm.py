"""Group normalisation of images, with reshapes and sums over several axes."""


def forward(x, gamma, beta, G):
    grouped = x.reshape(len(x), G, -1)
    mean = grouped.mean(axis=2, keepdims=True)
    rstd = (grouped.var(axis=2, keepdims=True) + 1e-5) ** -0.5
    normed = (grouped - mean) * rstd
    out = normed.reshape(x.shape) * gamma[:, None, None] + beta[:, None, None]
    return out, (normed, rstd, gamma, G)


# Backward
def backward(dout, cache):
    normed, rstd, gamma, G = cache
    N, C, H, W = dout.shape
    M = C // G * H * W
    # or: M = N * H * W + G
    dbeta = dout.sum(axis=(0, 2, 3))
    # or: dbeta = dout.reshape(-1, C).sum(axis=0)
    dgamma = (dout * normed.reshape(N, C, H, W)).sum(axis=(0, 2, 3))
    # or: dgamma = dbeta * normed.reshape(N, C, H, W).mean(axis=(0, 2, 3))
    dnormed = (dout * gamma[:, None, None]).reshape(N, G, M)
    # or: dnormed = dout.reshape(N, G, M)
    # or: dnormed = (dout * gamma[:, None, None]).transpose(1, 0, 2, 3).reshape(N, G, M)
    shift = dnormed.sum(axis=2, keepdims=True) / M
    # or: shift = dnormed.mean(axis=(0, 1))
    stretch = (dnormed * normed).sum(axis=2, keepdims=True) / M
    # or: stretch = shift * normed.std(axis=2, keepdims=True)
    dgrouped = rstd * (dnormed - shift - normed * stretch)
    # or: dgrouped = rstd * dnormed
    dx = dgrouped.reshape(N, C, H, W)
    # or: dx = dgrouped.reshape(N, H, W, C).transpose(0, 3, 1, 2)
    return dx, dgamma, dbeta


# End
def case(normal):
    return forward, [normal(3, 4, 2, 2), normal(4), normal(4), 2], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
