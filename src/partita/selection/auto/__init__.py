"""Chooses the criterion, the columns' transform and k from the data."""
