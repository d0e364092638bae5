SUBDIRS = src
xmldir = $(pkgdatadir)/xml
dist_xml_DATA = README
