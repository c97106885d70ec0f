"""The data gateway: a caller's SELECT, rewritten so that it reads only the caller's rows and columns."""
