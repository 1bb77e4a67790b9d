"""The intermediate representation: a flat program over arrays, with affine indices."""
