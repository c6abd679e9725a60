-- Each pseudonym in the signed rows has its person, unless a signed event erased them or declared them lost.
-- The pseudonyms come from indexes, and from trace_contexts, which traces.sql checks. Only a suspect makes
-- it read every row, to find the first that names them.
with acts as materialized (
    select tenant_id, action, details from genai_ledger.system_events
    where $1 in ('', tenant_id) and json_typeof(details) = 'object' and strpos(details::text, '\u0000') = 0
),
erased as (select distinct tenant_id, details ->> 'person' as pseudonym from acts where action = 'erase'),
named as (
    select distinct tenant_id, pseudonym from (
        select tenant_id, own_user_id from genai_ledger.trace_contexts
        union all select tenant_id, own_subject_id from genai_ledger.trace_contexts
        union all select tenant_id, unnest(array[user_id, subject_id]) from genai_ledger.event_links where trace_id is null
        union all select tenant_id, approved_by from genai_ledger.event_links where approved_by is not null
        union all select tenant_id, actor_id from genai_ledger.event_links where actor_type = 'human' and actor_id between 'p_0' and 'p_g'
    ) stated (tenant_id, pseudonym)
    where $1 in ('', tenant_id) and starts_with(pseudonym, 'p_')
),
suspects as materialized (
    select tenant_id, pseudonym, have.pseudonym is null as missing
    from named
    full join (select * from genai_ledger.people where $1 in ('', tenant_id)) have using (tenant_id, pseudonym)
    left join erased using (tenant_id, pseudonym)
    where case
        when have.pseudonym is null then erased.pseudonym is null and pseudonym ~ '^p_[0-9a-f]{24}$'
        else erased.pseudonym is not null or length(have.secret) <> 32 or length(have.lookup) <> 32
            or have.pseudonym is distinct from 'p_' || left(encode(sha256(have.secret || have.lookup || have.identity), 'hex'), 24)
    end
),
first_named as materialized (
    select tenant_id, pseudonym, min(seq) as seq
    from (
        select tenant_id, min(seq) as seq, array[user_id, subject_id, approved_by, case actor_type when 'human' then actor_id end] as people
        from genai_ledger.event_links
        where $1 in ('', tenant_id) and (user_id is not null or subject_id is not null or approved_by is not null or actor_type = 'human')
        group by tenant_id, user_id, subject_id, approved_by, case actor_type when 'human' then actor_id end
        union all
        select tenant_id, first_seq, array[user_id, subject_id] from genai_ledger.pruned_traces where $1 in ('', tenant_id)
    ) stated, unnest(people) pseudonym
    where exists (select from suspects)
    group by 1, 2
)
select tenant_id, f.seq, 'people', pseudonym
from suspects left join first_named f using (tenant_id, pseudonym)
where not missing or f.seq is not null and not exists (
    select from acts a where a.tenant_id = f.tenant_id
        and f.seq between substring(a.details ->> 'vault_lost_from' from '^[0-9]{1,18}$')::bigint
            and substring(a.details ->> 'vault_lost_through' from '^[0-9]{1,18}$')::bigint)
