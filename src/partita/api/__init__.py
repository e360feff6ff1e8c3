"""The public calls: thin faces over the layers below, with no mathematics of their own."""
