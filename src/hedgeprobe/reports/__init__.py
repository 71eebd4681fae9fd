"""Plots and HTML pages.

`style`, `traces` and `plots` make figures that look alike, and `page` sets them in one offline file. Each
kind of result has a folder, in which `plots` draws it and `story` says what it shows.
"""
