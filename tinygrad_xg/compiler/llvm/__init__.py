"""From kernels to machine code, through LLVM's assembly language."""
