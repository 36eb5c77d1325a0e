"""What `Trainer` is made of: batches, traced steps, and the loops over them."""
