"""Text encoders, language models, TransE and the autoencoder."""
