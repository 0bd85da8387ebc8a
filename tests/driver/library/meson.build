project('series', 'c', default_options: ['warning_level=3', 'werror=true', 'c_std=c11'])

executable('program', 'main.c', link_with: library('series', 'series.c'))
