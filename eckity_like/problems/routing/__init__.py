"""The travelling salesman and vehicle routing, with operators that know the distances."""
