/* The files of page/, as embed.awk joins them. */
#ifndef XP_REPORT_HTML_ASSETS_H
#define XP_REPORT_HTML_ASSETS_H

extern const char xp_page_html[], xp_page_css[], xp_page_js[];

#endif
