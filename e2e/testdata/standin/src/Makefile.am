AM_CPPFLAGS = $(GPU_CPPFLAGS) -DXML_DIR='"$(pkgdatadir)/xml"'
AM_LIBTOOLFLAGS = --tag=CXX
module = -module -avoid-version

noinst_LTLIBRARIES = libinternal_plugin.la
libinternal_plugin_la_SOURCES = plugin.cpp
libinternal_plugin_la_LDFLAGS = -static
libinternal_plugin_la_LIBADD = $(GPU_LIBS)

if ROCM
lib_LTLIBRARIES = librccl-net-ofi.la librccl-net.la
else
lib_LTLIBRARIES = libnccl-net-ofi.la libnccl-net.la
if AWS
lib_LTLIBRARIES += libnccl-ofi-tuner.la libnccl-tuner-ofi.la
AM_CPPFLAGS += -DHAVE_TUNER
endif
endif

librccl_net_ofi_la_SOURCES =
librccl_net_ofi_la_LIBADD = libinternal_plugin.la
librccl_net_ofi_la_LDFLAGS = $(module)

librccl_net_la_SOURCES =
librccl_net_la_LIBADD = libinternal_plugin.la
librccl_net_la_LDFLAGS = $(module)

libnccl_net_ofi_la_SOURCES =
libnccl_net_ofi_la_LIBADD = libinternal_plugin.la
libnccl_net_ofi_la_LDFLAGS = $(module)

libnccl_net_la_SOURCES =
libnccl_net_la_LIBADD = libinternal_plugin.la
libnccl_net_la_LDFLAGS = $(module)

libnccl_ofi_tuner_la_SOURCES =
libnccl_ofi_tuner_la_LIBADD = libinternal_plugin.la
libnccl_ofi_tuner_la_LDFLAGS = $(module)

libnccl_tuner_ofi_la_SOURCES =
libnccl_tuner_ofi_la_LIBADD = libinternal_plugin.la
libnccl_tuner_ofi_la_LDFLAGS = $(module)
