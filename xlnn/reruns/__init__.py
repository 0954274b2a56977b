"""How result sheets are named, and replaced without losing what a user did with them."""
