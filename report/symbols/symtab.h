/* A binary's symbol tables, through BFD. One thread at a time, for all of them. */
#ifndef XP_REPORT_SYMBOLS_SYMTAB_H
#define XP_REPORT_SYMBOLS_SYMTAB_H

#include "libbinary/binary.h"
#include "report/symbols/binary/match.h"

struct bfd;

/* NULL if BFD cannot read it. The offered names live until it is closed. */
struct bfd *xp_symtab_open(const struct xp_binary *binary);
void xp_symtab_close(struct bfd *abfd);

/* Offers the functions of SHT_SYMTAB or SHT_DYNSYM, each once at most. False if it is absent. */
bool xp_symtab_offer(const struct xp_binary *binary, struct bfd *abfd, uint32_t type,
		     struct xp_matches *matches);

#endif
