"""The Hedge rules. They share one round, and each file adds one way to set the learning rate."""
