/* The features that describe events and build-ids, to and from their place in struct recording. */
#pragma once

#include "data/recording.h"

/* Acts on a feature's stored body, once the events are known. False when it is damaged. */
bool feature_apply(struct recording *recording, enum feature feature);
/* One entry of the build-id feature, which is also the body of a build-id record. */
bool feature_read_build_id(struct recording *recording, struct cursor *cursor);

/* `type` is RECORD_HEADER_BUILD_ID for a record, or 0 for an entry of the feature. */
void build_id_record_build(struct buffer *out, const struct recorded_build_id *entry, u32 type);

/* Stores the bodies that follow from the recording's events, groups and build-ids. */
void features_describe(struct recording *recording);

/* "HOSTNAME" */
const char *feature_name(enum feature feature);
