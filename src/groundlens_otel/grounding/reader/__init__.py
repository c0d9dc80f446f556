"""The fitted half of the `claims` scorer: the neural reader, and the model that weighs every signal."""
