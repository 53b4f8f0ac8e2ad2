def blame(pull, cases, labels, rows, truth, prediction):
    return abs(pull).sum(axis=0)
