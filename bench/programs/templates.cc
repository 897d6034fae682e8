// Ordinary work for a C++ compiler.
#include <algorithm>
#include <iostream>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <vector>

template <typename Map> static size_t count_words(const std::string &text)
{
	const std::regex word("[a-z]+");
	Map counts;

	for (std::sregex_iterator each(text.begin(), text.end(), word), end; each != end; ++each)
		counts[each->str()]++;

	std::vector<std::pair<std::string, typename Map::mapped_type>> ranked(counts.begin(), counts.end());

	std::shuffle(ranked.begin(), ranked.end(), std::mt19937(text.size()));
	std::stable_sort(ranked.begin(), ranked.end());
	return ranked.size();
}

size_t summarise(std::istream &input)
{
	std::ostringstream text;

	text << input.rdbuf();
	return count_words<std::map<std::string, int>>(text.str()) +
	       count_words<std::unordered_map<std::string, double>>(text.str());
}
