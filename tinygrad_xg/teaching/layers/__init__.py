"""Built-in layers, each told as one step, with a picture and its formula with indices.

A layer is one call of a `composite`, as it is on the tape. grouping.py finds the calls among a
graph's ops, and each family of layers has a file. by_hand.py is what `source()` prints for them.
"""
