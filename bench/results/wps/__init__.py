"""The results of the warp schedulers, WPSaS among them."""
