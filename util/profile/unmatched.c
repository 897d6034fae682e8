#include "profile/unmatched.h"

#include "base/error.h"
#include "base/sort.h"
#include "base/text.h"

enum { MOST_SUGGESTIONS = 3, LONGEST_COMPARED = 200 };

/* Zero-initialise. */
struct candidates {
	struct interner names;
	bool matched;
};

static void candidates_release(struct candidates *candidates)
{
	interner_release(&candidates->names);
}

static void add_candidate(struct candidates *candidates, const char *name, bool matches)
{
	intern(&candidates->names, name, strlen(name));
	candidates->matched |= matches;
}

/* Those that hold the wanted name come first, shortest first. */
static u64 remoteness(const char *wanted, const char *name)
{
	if (strcasestr(name, wanted))
		return strlen(name);
	if (MAX(strlen(wanted), strlen(name)) > LONGEST_COMPARED)
		return UINT64_MAX;
	return UINT32_MAX + edit_distance(wanted, name);
}

static bool warn_if_unmatched(const char *kind, const string_vec *wanted, const struct candidates *candidates)
{
	AUTO_VEC VEC(struct {
		u64 key;
		const char *name;
	}) ranked = {0};
	AUTO_BUFFER nearest = {0};

	if (!wanted->count || candidates->matched || !candidates->names.items.count)
		return false;
	vec_each (name, &candidates->names.items)
		vec_push(&ranked, {remoteness(wanted->at[0], name->bytes), name->bytes});
	vec_sort_by_key(&ranked);
	for (size_t i = 0; i < MIN(ranked.count, MOST_SUGGESTIONS); i++)
		buffer_add_format(&nearest, "\n  %s", ranked.at[i].name);
	warning("no sampled %s is called '%s'%s; the nearest names are:%s", kind, wanted->at[0],
		wanted->count > 1 ? " or any other name in that list" : "", buffer_string(&nearest));
	return true;
}

static bool warn_of_names(const struct profile *profile)
{
	const struct filter *filter = &profile->replay->filter;
	const struct filter by_dso = {.dsos = filter->dsos}, by_symbol = {.symbols = filter->symbols};
	AUTO(candidates_release) struct candidates comms = {0}, dsos = {0}, symbols = {0};

	vec_each (comm, &profile->replay->session.threads.comms.items)
		add_candidate(&comms, comm->bytes, filter_admits_comm(filter, comm->bytes));
	vec_each (site, &profile->sites.table) {
		struct symbol *symbol = site->key.symbol;

		add_candidate(&dsos, site->dso->short_name, filter_admits_code(&by_dso, site->dso, symbol));
		if (symbol)
			add_candidate(&symbols, symbol_name(symbol), filter_admits_code(&by_symbol, site->dso, symbol));
	}

	bool warned = warn_if_unmatched("command", &filter->comms, &comms);

	warned |= warn_if_unmatched("file", &filter->dsos, &dsos);
	warned |= warn_if_unmatched("function", &filter->symbols, &symbols);
	return warned;
}

static bool admits_any(const struct profile *profile)
{
	const struct sites *sites = &profile->sites;

	vec_each (row, &profile->tally.rows)
		each_site_of (site, sites, row->key.frame)
			if (sites->table.at[*site].admitted)
				return true;
	/* Callers, and both ends of branches, then have lines too. */
	if (profile_has_children(profile) || profile->tally.options.details & BY_BRANCH)
		vec_each (site, &sites->table)
			if (site->admitted)
				return true;
	return false;
}

void profile_warn_if_all_filtered(const struct profile *profile)
{
	if (profile->views.count && !admits_any(profile) && !warn_of_names(profile))
		warning("no sample of %s passes the filters; leave one out", reader_name(profile->replay->reader));
}
