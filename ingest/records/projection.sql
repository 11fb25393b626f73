-- What the graph should hold (want_*), from the records (live_*), the table `ranges` and the variable z.
-- The rules of time are applied here, once.

-- A fact's time on its stay's clock. A date cannot be placed on a relative clock.
CREATE OR REPLACE TEMP MACRO on_clock(moment, relative, clock, start) AS
    moment + CASE WHEN relative THEN start WHEN clock IS DISTINCT FROM 'relative' THEN 0 END;

-- An untimed fact is known at discharge, and an amendment from its own time.
CREATE OR REPLACE TEMP MACRO known(known_at, updated_at, relative, clock, start, discharge) AS
    CASE WHEN coalesce(on_clock(known_at, relative, clock, start), discharge) IS NOT NULL THEN greatest(
        coalesce(on_clock(known_at, relative, clock, start), discharge),
        on_clock(updated_at, false, clock, start)) END;

-- An earlier version is kept if there was a time at which a prediction would have seen it.
CREATE OR REPLACE TEMP MACRO was_seen(known_at, replaced_at, clock) AS
    replaced_at IS NULL OR (known_at < replaced_at AND clock IS DISTINCT FROM 'relative');

-- Digests are stored, so they rest on MD5 and arithmetic. Summed over rows, `checksum` is several times as quick.
CREATE OR REPLACE TEMP MACRO digest(content) AS md5_number_lower(to_json(content)::TEXT);
CREATE OR REPLACE TEMP MACRO residue(number) AS coalesce(number % 2147483629, -7)::BIGINT;
CREATE OR REPLACE TEMP MACRO squared(number) AS number * number;
CREATE OR REPLACE TEMP MACRO checksum(time, known_at, value, more) AS squared(residue(
    residue(time) * 1000000007 + residue(known_at) * 998244353 + residue(value::BIT::BIGINT)
    + CASE WHEN more IS NULL THEN 0 ELSE residue(md5_number_lower(more)) END));

CREATE OR REPLACE TEMP MACRO years(birth, moment) AS CASE
    WHEN moment - birth > 150 * 31557600::BIGINT THEN 90  -- MIMIC-III moves the births of the very old back by centuries
    WHEN date_sub('month', make_timestamp(birth * 1000000), make_timestamp(moment * 1000000)) >= 24
        THEN date_sub('year', make_timestamp(birth * 1000000), make_timestamp(moment * 1000000))
    WHEN moment >= birth
        THEN round(date_sub('month', make_timestamp(birth * 1000000), make_timestamp(moment * 1000000)) / 12, 2) END;

CREATE OR REPLACE TEMP VIEW deleted_patients AS
SELECT namespace, patient_id FROM record_patients WHERE current AND deleted;

CREATE OR REPLACE TEMP TABLE export_sources AS SELECT export, source AS records FROM exports;

CREATE OR REPLACE TEMP TABLE want_stays AS
WITH stays AS (
    SELECT stay.*, patient.sex, CASE WHEN NOT stay.relative THEN years(epoch(birth_date)::BIGINT, stay.time) END AS years,
        -- A visit to a clinic is over within a day, though many exports give it no end.
        coalesce("end", CASE WHEN kind = 'outpatient' THEN stay.time + 86399 END) AS until
    FROM live_stays stay
    ANTI JOIN deleted_patients USING (namespace, patient_id)
    LEFT JOIN live_patients patient USING (namespace, patient_id))
SELECT
    stay.namespace || ':' || stay.stay_id AS key,
    stay.namespace || ':' || stay.patient_id AS patient,
    whole.namespace || ':' || whole.stay_id AS part_of,
    stay.stay_id AS id, stay.namespace, stay.patient_id, records, stay.kind, stay.sex, stay.transferred,
    CASE WHEN stay.relative THEN 'relative' ELSE 'calendar' END AS clock, stay.time AS start, stay."end",
    stay.until, stay.whole_days,
    CASE WHEN stay.part_of IS NULL THEN stay.until ELSE whole.until END AS discharge,
    coalesce(outcome.died, stay.died, whole.died) AS died,
    coalesce(stay.age, whole.age, stay.years) AS age
FROM stays stay
JOIN export_sources USING (export)
LEFT JOIN stays whole ON whole.namespace = stay.namespace AND whole.stay_id = stay.part_of
    AND whole.patient_id = stay.patient_id AND whole.part_of IS NULL
LEFT JOIN live_outcomes outcome ON outcome.namespace = stay.namespace AND outcome.stay_id = stay.stay_id;

-- Notes, codes or drugs with their patient and, once it has arrived and is that patient's, their stay.
CREATE OR REPLACE TEMP MACRO owned(facts) AS TABLE
FROM (
    SELECT fact.* REPLACE (
            coalesce(fact.patient_id, stay.patient_id) AS patient_id,
            on_clock(time, relative, clock, start) AS time,
            known(known_at, updated_at, relative, clock, start, discharge) AS known_at),
        stay.key AS stay, clock, start, discharge
    FROM query_table(facts) fact
    LEFT JOIN want_stays stay ON stay.namespace = fact.namespace AND stay.id = fact.stay_id
        AND stay.patient_id = coalesce(fact.patient_id, stay.patient_id))
ANTI JOIN deleted_patients USING (namespace, patient_id)
WHERE patient_id IS NOT NULL;

-- A discharge summary tells the outcome, whatever time it carries. One that names no stay is about the stay of its
-- time, or else one that begins within a day.
CREATE OR REPLACE TEMP MACRO is_summary(type) AS coalesce(regexp_matches(type,
    '(?i)disch|death|deceased|expir|autops|epicris|^(ds|dsum|18842-5)$|\bd/?c[ _-]*(summ|note|letter)'), false);

CREATE OR REPLACE TEMP TABLE summarised AS
SELECT note.*, arg_max_null(discharge, (start <= note.moment, coalesce(discharge, 1e15::BIGINT))) AS found, true AS is_found
FROM (SELECT DISTINCT namespace, patient_id, coalesce(time, known_at) AS moment FROM owned('live_notes')
      WHERE stay IS NULL AND is_summary(type)) note
JOIN want_stays USING (namespace, patient_id)
WHERE clock = 'calendar' AND kind <> 'outpatient'
    AND moment BETWEEN coalesce(start - 86400, moment) AND coalesce(discharge, moment)
GROUP BY ALL;

CREATE OR REPLACE TEMP VIEW note_versions AS
FROM (
    SELECT note.namespace || ':' || id AS key, note.namespace || ':' || note.patient_id AS patient,
        stay, id, note.namespace, note.patient_id, records, type, time, text, replaced_at, clock,
        CASE WHEN stay IS NULL THEN found ELSE discharge END AS left_at,
        CASE WHEN NOT is_summary(type) OR (stay IS NULL AND is_found IS NULL) THEN known_at
            -- It bears the day of discharge and no time. Such a day has 23, 24 or 25 hours.
            WHEN known_at - time IN (82799, 86399, 89999) AND left_at BETWEEN time AND known_at THEN left_at
            WHEN left_at IS NOT NULL THEN greatest(known_at, left_at) END AS known
    FROM owned('live_notes') note JOIN export_sources USING (export)
    LEFT JOIN summarised ON summarised.namespace = note.namespace AND summarised.patient_id = note.patient_id
        AND moment = coalesce(time, known_at))
WHERE was_seen(known, replaced_at, clock);

CREATE OR REPLACE TEMP VIEW want_notes AS FROM note_versions WHERE replaced_at IS NULL;

CREATE OR REPLACE TEMP VIEW want_earlier_notes AS
SELECT * REPLACE (json_array(key, replaced_at)::TEXT AS key) FROM note_versions WHERE replaced_at IS NOT NULL;

-- A value that goes by its time belongs to the ICU stay of that time, else to the stay that it names, else to the
-- hospital stay, emergency visit or clinic visit of that time, else to the patient.
CREATE OR REPLACE TEMP VIEW personal AS
SELECT *, coalesce(stay_id, '') AS named FROM live_observations WHERE patient_id IS NOT NULL;

CREATE OR REPLACE TEMP TABLE placed AS
SELECT fact.*, arg_max(stay.id, (list_position(['outpatient', 'emergency', 'hospital', 'icu'], kind), start, stay.id)) AS found
FROM (SELECT DISTINCT namespace, patient_id, time, named FROM personal WHERE by_time AND NOT relative) fact
JOIN want_stays stay USING (namespace, patient_id)
WHERE clock = 'calendar' AND time BETWEEN start AND coalesce(until, time)
    AND (named = '' OR part_of = fact.namespace || ':' || named)
GROUP BY ALL;

-- Stays are numbered from 0 up, and patients from -1 down.
CREATE OR REPLACE TEMP TABLE measured_patients AS
SELECT -row_number() OVER () AS number, namespace, patient_id, sex, coalesce(epoch(birth_date)::BIGINT, born) AS born
FROM (SELECT DISTINCT namespace, patient_id FROM personal)
ANTI JOIN deleted_patients USING (namespace, patient_id)
LEFT JOIN live_patients USING (namespace, patient_id)
LEFT JOIN (SELECT namespace, patient_id, min(start - (age * 31557600)::BIGINT) AS born FROM want_stays
           WHERE clock = 'calendar' GROUP BY ALL) USING (namespace, patient_id);

CREATE OR REPLACE TEMP VIEW owners AS
SELECT rowid AS owner, key AS owner_key, true AS of_stay, sex, namespace, patient_id FROM want_stays
UNION ALL SELECT number, namespace || ':' || patient_id, false, sex, namespace, patient_id FROM measured_patients;

CREATE OR REPLACE TEMP VIEW located_values AS
SELECT coalesce(stay.rowid, number) AS owner, variable, value, comparator, words, coalesce(unit, '') AS unit,
    known(known_at, updated_at, relative, clock, start, discharge) AS known,
    coalesce(on_clock(time, relative, clock, start), known) AS moment, replaced_at, clock,
    coalesce(CASE WHEN stay.key IS NULL THEN years(born, time) ELSE age END, getvariable('adult')) AS years,
    CASE WHEN replaced_at IS NOT NULL THEN 2 WHEN words IS NOT NULL THEN 1 ELSE 0 END AS form,
    export, fact.namespace, fact.patient_id, stay_id, stay.key IS NOT NULL AS has_stay
FROM (
    FROM live_observations WHERE patient_id IS NULL
    UNION ALL BY NAME
    SELECT personal.* REPLACE (coalesce(CASE WHEN by_time THEN found END, stay_id) AS stay_id), number, born
    FROM personal JOIN measured_patients USING (namespace, patient_id)
    LEFT JOIN placed USING (namespace, patient_id, time, named)) fact
LEFT JOIN want_stays stay ON stay.namespace = fact.namespace AND stay.id = fact.stay_id;

CREATE OR REPLACE TEMP VIEW want_values AS
SELECT owner, variable, unit, form, moment AS time, known AS known_at, value, comparator, words, replaced_at, years AS age
FROM located_values
WHERE owner IS NOT NULL AND known IS NOT NULL AND (replaced_at IS NULL OR words IS NULL)
    AND was_seen(known, replaced_at, clock);

CREATE OR REPLACE TEMP TABLE spans AS
SELECT owner, variable, unit, form, age, count(*) AS count, min(value) AS lowest, max(value) AS highest,
    sum(checksum(time, known_at, value,
        CASE form WHEN 2 THEN concat(comparator, replaced_at) ELSE coalesce(comparator, words) END)) AS checksum
FROM want_values GROUP BY ALL;

CREATE OR REPLACE TEMP VIEW titles AS SELECT namespace, code, description AS title FROM live_titles;

CREATE OR REPLACE TEMP TABLE want_series AS
SELECT json_array(owner_key, variable, unit, of_stay, form)::TEXT AS key, owner, owner_key, of_stay, variable, unit,
    form, title AS name, owners.namespace, patient_id, md5_number_lower(concat(checksum, title)) AS digest
FROM (SELECT owner, variable, unit, form, sum(checksum) AS checksum FROM spans GROUP BY ALL)
JOIN owners USING (owner)
LEFT JOIN (SELECT namespace, title, replace(replace(code, 'LOINC:', ''), 'ITEM:', 'item_') AS coded FROM titles
           WHERE regexp_matches(code, '^(LOINC|ITEM):')) named
    ON named.namespace = owners.namespace AND coded = variable;

-- A range spans two standard deviations on each side of its middle. A result such as <0.03 says nothing about the
-- high side, and lies beyond its own number on the low side.
CREATE OR REPLACE TEMP VIEW abnormal_values AS
WITH numbers AS (
    SELECT owner, variable, unit, form, age, sex, lowest, highest FROM spans JOIN owners USING (owner) WHERE form <> 1),
fitting AS (SELECT *, (low + high) / 2 AS middle, (high - low) / 4 AS spread FROM with_ranges('numbers')),
abnormal AS (FROM fitting WHERE greatest(highest - middle, middle - lowest) > (getvariable('z') - 1e-6) * spread)
SELECT owner, variable, time, known_at, replaced_at, value, round((value - middle) / spread, 6) AS z,
    CASE WHEN z < 0 THEN low_name ELSE high_name END AS text
FROM want_values JOIN abnormal USING (owner, variable, unit, form, age)
WHERE text IS NOT NULL AND CASE WHEN comparator IS NULL THEN abs(z) > getvariable('z')
    WHEN comparator = '<' THEN -z >= getvariable('z') WHEN comparator = '<=' THEN -z > getvariable('z')
    WHEN comparator = '>' THEN z >= getvariable('z') ELSE z > getvariable('z') END;

-- Each occurrence of a finding, code or drug. One with no time happens at the start of its stay.
CREATE OR REPLACE TEMP TABLE want_facts AS
WITH facts AS (
    SELECT fact.* EXCLUDE (code), 'HAS_CODE' AS type, code AS sense, coalesce(description, title, split_part(code, ':', 2)) AS text
    FROM owned('live_codes') fact LEFT JOIN titles USING (namespace, code)
    UNION ALL BY NAME
    SELECT * REPLACE (on_clock("end", relative, clock, start) AS "end"), 'GIVEN' AS type, 'drug' AS sense, drug AS text
    FROM owned('live_medications'))
SELECT type, stay IS NOT NULL AS of_stay, coalesce(stay, namespace || ':' || patient_id) AS owner, text, sense,
    coalesce(time, start, known_at) AS time, known_at, replaced_at, "end", dose, route, code
FROM facts WHERE was_seen(known_at, replaced_at, clock)
UNION ALL BY NAME
SELECT 'HAS_FINDING' AS type, of_stay, owner_key AS owner, text, '' AS sense, variable, time, known_at, replaced_at, value, z
FROM abnormal_values JOIN owners USING (owner);

CREATE OR REPLACE TEMP TABLE want_patients AS
SELECT namespace || ':' || patient_id AS key, patient_id AS id, namespace, sex
FROM (
    SELECT namespace, patient_id FROM live_patients
    UNION SELECT namespace, patient_id FROM want_stays
    UNION SELECT namespace, patient_id FROM want_notes
    UNION SELECT namespace, patient_id FROM want_series
    UNION SELECT namespace, patient_id FROM owned('live_codes') WHERE replaced_at IS NULL
    UNION SELECT namespace, patient_id FROM owned('live_medications') WHERE replaced_at IS NULL)
LEFT JOIN live_patients USING (namespace, patient_id);

-- Accepted rows that the graph cannot hold yet. Those of a deleted stay or patient wait for nothing.
CREATE OR REPLACE TEMP TABLE waiting AS
WITH named AS (
    SELECT 'notes' AS kind, export, namespace, stay_id FROM live_notes WHERE patient_id IS NULL AND replaced_at IS NULL
    UNION ALL SELECT 'codes', export, namespace, stay_id FROM live_codes WHERE patient_id IS NULL AND replaced_at IS NULL
    UNION ALL SELECT 'medications', export, namespace, stay_id FROM live_medications
        WHERE patient_id IS NULL AND replaced_at IS NULL
    UNION ALL SELECT 'outcomes', export, namespace, stay_id FROM live_outcomes),
held AS (
    SELECT *, false AS has_stay FROM named
    UNION ALL
    SELECT 'observations', export, namespace, stay_id, has_stay FROM located_values
    WHERE (owner IS NULL OR known IS NULL) AND replaced_at IS NULL
        AND (SELECT coalesce(sum(count), 0) FROM spans WHERE form < 2)
            < (SELECT count(*) FROM record_observations WHERE current AND NOT deleted))
SELECT records, kind, CASE WHEN has_stay THEN 'their time needs a start or an end that their stay lacks'
    ELSE 'their stay has not arrived' END AS reason, count(*) AS rows
FROM held JOIN export_sources USING (export)
WHERE has_stay OR NOT EXISTS (FROM record_stays stay WHERE stay.namespace = held.namespace AND stay.stay_id = held.stay_id)
GROUP BY ALL;
