/* SDT markers: the places that a program's author has offered for probes, with their arguments. */
#pragma once

#include "probe/fetch.h"

int sites_of_marker(struct subject *subject, const struct probe_point *point, site_vec *sites);
/* Adds the marker's own arguments, as arg1 and so on. */
void marker_add_fetches(struct subject *subject, const struct site *site, fetch_vec *fetches);
