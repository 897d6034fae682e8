/* Decodes a dso's compilation units on several threads. */
#include "symbol/units.h"

#include "base/workers.h"
#include "symbol/details.h"

#include <stdatomic.h>

/* Each reader goes through every unit's header first, and holds a line table twice while it sorts it. */
enum { UNITS_PER_READER = 4, MOST_READERS = 8 };

struct read_ahead {
	struct lines *lines;
	unsigned details;
	TABLE(struct wanted_unit {
		u32 key; /* its index among the dso's */
		u64_vec addresses;
	}) units;
	atomic_size_t next;
};

static void read_units(void *context, size_t reader_index)
{
	struct read_ahead *ahead = context;
	struct lines *first = ahead->lines, *reader = reader_index ? first->helpers.at[reader_index - 1] : first;

	for (size_t index; (index = ahead->next++) < ahead->units.count;) {
		const struct wanted_unit *wanted = &ahead->units.at[index];

		lines_take_unit(reader, &first->units.at[wanted->key]);
		vec_each (address, &wanted->addresses) {
			if (ahead->details & WITH_INLINED)
				dso_inlined_at(first->dso, *address);
			if (ahead->details & WITH_LINES)
				dso_line_at(first->dso, *address);
		}
	}
}

void dso_read_lines_ahead(struct dso *dso, const u64_vec *addresses, unsigned details)
{
	struct read_ahead ahead = {NULL, details};

	if (dso->jit || details_exist(dso))
		return;
	/* An address in no known unit has the rest listed, which can give an earlier address to another unit. */
	vec_each (address, addresses)
		dso_unit_at(dso, &(u64){*address});
	vec_each (address, addresses) {
		const struct unit *unit = dso_unit_at(dso, &(u64){*address});

		if (unit && !unit->functions_read && !unit->lines_mended)
			vec_push(&table_get(&ahead.units, table_id(&dso->lines->units, unit))->addresses, *address);
	}

	size_t readers = MIN(MIN(ahead.units.count / UNITS_PER_READER, MOST_READERS), usable_cpus());

	ahead.lines = dso->lines;
	if (readers > 1)
		run_in_parallel(1 + lines_add_helpers(dso->lines, readers - 1), read_units, &ahead);
	vec_each (wanted, &ahead.units)
		vec_release(&wanted->addresses);
	table_release(&ahead.units);
}
