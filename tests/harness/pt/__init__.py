"""Makes Intel PT traces without the hardware, and asks perf what is in them.

steps single-steps a real program; processor gives its instructions made-up costs and traces them
as a CPU would, through libipt's encoder in packets; perfdata wraps the result; oracle runs perf.
"""
