"""Plots and HTML pages. `style` makes figures that look alike; `page` sets them in one offline file."""
