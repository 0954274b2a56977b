"""Hold rows out, train, blend and calibrate. `targets.train_each` is the way in."""
