"""Plots of studies and fits. Each returns a matplotlib figure, which can be read in grey."""

from mcframe.analysis.plots.coverage import zip_plot
from mcframe.analysis.plots.lines import curves
from mcframe.analysis.plots.loops import nested_loop
from mcframe.analysis.plots.maps import heatmap
from mcframe.analysis.plots.posterior import shrinkage

__all__ = ["curves", "heatmap", "nested_loop", "shrinkage", "zip_plot"]
