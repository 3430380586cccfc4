"""The formats and the logic of the learning loop. `polynb.learn` is its public face."""
