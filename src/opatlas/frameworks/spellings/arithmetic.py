"""Arithmetic, which has only its names, since it has no kernel check."""

from opatlas.frameworks.spellings.table import spell

spell("sum", "np.sum torch.sum op.ReduceSum")
spell("mean", "np.mean torch.mean op.ReduceMean")
spell("exp", "np.exp torch.exp op.Exp")
spell("log", "np.log torch.log op.Log")
spell("tanh", "np.tanh torch.tanh op.Tanh")
spell("sin", "np.sin torch.sin op.Sin")
spell("cos", "np.cos torch.cos op.Cos")
