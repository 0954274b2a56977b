"""Hold rows out, train, blend and calibrate. `xlnn.training.train.train` is the way in."""
