"""Train, export, calibrate and evaluate grading models. Only training itself needs Keras."""
