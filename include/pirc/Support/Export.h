/// Marks what the shared library exports. Everything else is internal.

#ifndef PIRC_SUPPORT_EXPORT_H
#define PIRC_SUPPORT_EXPORT_H

#define PIRC_API __attribute__((visibility("default")))

#endif // PIRC_SUPPORT_EXPORT_H
