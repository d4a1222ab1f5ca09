-- From each source's rows to the world's entities, mentions, facts and sections. Nothing here may depend on the order
-- of the sources, except for findings, which were made in order. What is small and often needed is a table.

CREATE TABLE internal.things AS
    SELECT * EXCLUDE (summary, attributes, source, revision, source_id, segment)
    FROM internal.thing_rows JOIN internal.books USING (source_id, segment);

-- A key joins the one thing of its kind that lists it among its other keys. Two that list each other take the lesser.
CREATE TABLE internal.ids AS
WITH RECURSIVE
    votes AS (
        SELECT key, kind, sum(weight) AS weight, max(authority) AS authority FROM internal.things GROUP BY ALL
    ),
    keys AS (
        SELECT key, first(kind ORDER BY weight DESC, kind) AS kind, max(authority) AS authority FROM votes GROUP BY key
    ),
    claims AS (SELECT unnest(other_keys) AS key, key AS claimant, kind, authority FROM internal.things),
    steps AS (
        SELECT key, min(claimant) AS target FROM claims JOIN keys USING (key)
        WHERE key <> claimant AND keys.authority < $users AND (claims.kind = keys.kind OR claims.authority = $users)
        GROUP BY key HAVING count(DISTINCT claimant) = 1
    ),
    reach(key, target) AS (
        FROM steps UNION SELECT reach.key, steps.target FROM reach JOIN steps ON steps.key = reach.target
    ),
    roots AS (
        SELECT key, min(target) AS root FROM reach
        WHERE target NOT IN (SELECT key FROM steps) OR target IN (SELECT key FROM reach WHERE key = target)
        GROUP BY key
    )
SELECT key, coalesce(root, key) AS entity_id FROM keys LEFT JOIN roots USING (key);

-- A source that defines an entity says what kind it is. Otherwise its mentions vote.
CREATE TABLE internal.named AS
WITH things AS (
    SELECT *,
        sum(weight) OVER same_kind AS votes,
        max(CASE WHEN authority >= 10 THEN authority ELSE 0 END) OVER same_kind AS backing,
        CASE WHEN written IS NOT NULL THEN (book_number, chunk_number, written) END AS place
    FROM internal.things JOIN internal.ids USING (key)
    WINDOW same_kind AS (PARTITION BY entity_id, kind)
)
SELECT entity_id, min(group_id) AS group_id,
    first(name ORDER BY key <> entity_id, authority DESC, place, weight DESC, name) AS name,
    first(kind ORDER BY backing DESC, votes DESC, kind = 'Other', kind) AS kind
FROM things GROUP BY entity_id HAVING NOT bool_or(ignored AND key = entity_id);

CREATE TABLE internal.keys AS FROM internal.ids JOIN internal.named USING (entity_id);

CREATE VIEW internal.mentions AS
    FROM internal.mention_rows JOIN internal.books USING (source_id, segment) JOIN internal.keys USING (key);

CREATE TABLE internal.ignored AS SELECT ''::VARCHAR AS fact_id LIMIT 0;

CREATE VIEW internal.supports AS
SELECT f.*, book_number, source, revision, a.entity_id AS subject_id, b.entity_id AS object_id, a.name AS subject,
    b.name AS object, a.group_id
FROM internal.fact_rows f JOIN internal.books USING (source_id, segment)
JOIN internal.keys a ON a.key = subject_key JOIN internal.keys b ON b.key = object_key
ANTI JOIN internal.ignored USING (fact_id)
WHERE (a.entity_id <> b.entity_id OR subject_key = object_key) AND reference_time <= $as_of;

$ignoring

-- Under a bound, a fact's own dates show only with the episode that gave them, and its end only with its cause.
CREATE TABLE internal.dates AS
WITH
    told AS (
        SELECT fact_id, min((book_number, chunk_number)) AS place,
            first((valid_at, invalid_at, (book_number, chunk_number)) ORDER BY NOT authored, book_number, start_offset)
                FILTER (authored OR NOT $bounded) AS own
        FROM internal.supports WHERE NOT verbatim GROUP BY fact_id
    ),
    ended AS (
        SELECT fact AS fact_id, first((invalid_at, place) ORDER BY written DESC, cause) AS ending
        FROM internal.endings JOIN told ON told.fact_id = cause WHERE invalid_at <= $as_of GROUP BY fact
    )
SELECT fact_id, own[1] AS valid_at,
    coalesce(ending[1], CASE WHEN own[2] <= $as_of THEN own[2] END) AS invalid_at,
    CASE WHEN ending IS NOT NULL THEN ending[2] WHEN own[2] <= $as_of THEN own[3] END AS ended_in,
    own[2] AS own_end
FROM told LEFT JOIN ended USING (fact_id);

CREATE VIEW internal.facts AS
    SELECT s.* REPLACE (CASE WHEN verbatim THEN s.valid_at ELSE d.valid_at END AS valid_at, d.invalid_at AS invalid_at),
        ended_in, own_end
    FROM internal.supports s LEFT JOIN internal.dates d USING (fact_id)
    WHERE d.valid_at IS NULL OR d.valid_at <= $as_of;

-- A summary that builds on earlier ones shows only if all their episodes do.
CREATE VIEW internal.summaries AS
    SELECT entity_id, book_number, chunk_number, authority, weight, written, basis IS NOT NULL AS cumulative,
        CASE WHEN basis IS NULL OR basis = rank() OVER (PARTITION BY found_as ORDER BY written) - 1 THEN summary END
            AS summary
    FROM internal.thing_rows JOIN internal.books USING (source_id, segment) JOIN internal.ids USING (key);

-- Where the last of such summaries cannot be shown, the entity's facts make up for it.
CREATE VIEW internal.described AS
WITH
    best AS (
        SELECT entity_id,
            coalesce(first(summary ORDER BY
                NOT cumulative, CASE WHEN cumulative THEN -written END, authority DESC,
                CASE WHEN written IS NOT NULL THEN (book_number, chunk_number, written) END, weight DESC, summary
            ) FILTER (summary <> '' OR (cumulative AND summary IS NOT NULL)), '') AS summary,
            first(summary IS NULL ORDER BY written DESC) AS lacking
        FROM internal.summaries GROUP BY entity_id
    ),
    said AS (
        SELECT unnest([subject_id, object_id]) AS entity_id, first(text ORDER BY book_number, start_offset) AS text,
            min((book_number, start_offset)) AS place
        FROM internal.facts WHERE NOT verbatim AND invalid_at IS NULL GROUP BY fact_id, subject_id, object_id
    ),
    fitting AS (
        SELECT entity_id, text, place FROM (SELECT entity_id, text, min(place) AS place FROM said GROUP BY ALL)
        JOIN best USING (entity_id) WHERE lacking AND NOT contains(summary, text)
        QUALIFY length(summary) + sum(length(text) + 1) OVER (PARTITION BY entity_id ORDER BY place, text) < 1000
    ),
    added AS (SELECT entity_id, string_agg(text, chr(10) ORDER BY place, text) AS facts FROM fitting GROUP BY entity_id)
SELECT entity_id, concat_ws(chr(10), nullif(summary, ''), facts) AS summary FROM best LEFT JOIN added USING (entity_id);

-- Of the values that episodes give an attribute, the last in the story holds.
CREATE MACRO internal.overlaid(objects) AS list_reduce(objects, lambda a, b: json_merge_patch(a, b));

CREATE VIEW internal.attributed AS
    SELECT entity_id, internal.overlaid(list(attributes::JSON ORDER BY book_number, chunk_number, written)) AS attributes
    FROM internal.thing_rows JOIN internal.books USING (source_id, segment) JOIN internal.ids USING (key)
    WHERE attributes IS NOT NULL GROUP BY entity_id;

CREATE VIEW entities AS
WITH forms AS (SELECT entity_id, text, count(*) AS uses FROM internal.mentions GROUP BY ALL),
    counted AS (
        SELECT entity_id, list(text ORDER BY uses DESC, text) AS aliases, sum(uses)::BIGINT AS mentions
        FROM forms GROUP BY entity_id
    )
SELECT entity_id, name, kind, aliases, mentions, summary, group_id, attributes
FROM internal.named JOIN counted USING (entity_id) JOIN internal.described USING (entity_id)
LEFT JOIN internal.attributed USING (entity_id);

CREATE VIEW mentions AS
    SELECT entity_id, text, book_number, source, chunk_number, start_offset, end_offset, revision FROM internal.mentions;

CREATE VIEW facts AS
    SELECT fact_id, subject_id, subject, relation, object_id, object, text, valid_at, invalid_at,
        book_number, source, chunk_number, start_offset, end_offset, revision, attributes::JSON AS attributes
    FROM internal.facts;

CREATE VIEW sections AS
    SELECT book_number, source, nullif(number, '') AS number, title, path, level, start AS start_offset,
        "end" AS end_offset, revision
    FROM internal.section_rows JOIN internal.books USING (source_id, segment);
