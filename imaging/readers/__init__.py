"""Everything that comes in: finding scans, masks and case tables among files, and reading them.

`search.find` is the way in; `single` reads one scan or one mask.
"""
