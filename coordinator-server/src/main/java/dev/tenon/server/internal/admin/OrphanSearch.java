package dev.tenon.server.internal.admin;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.OrphanRequest;
import dev.tenon.proto.internal.Wire.OrphanRequest.Describe;
import dev.tenon.proto.internal.Wire.OrphanRequest.Scan;
import dev.tenon.proto.internal.Wire.OrphanRequest.Settle;
import dev.tenon.server.internal.admin.inspect.OrphanClassifier;
import dev.tenon.server.internal.admin.inspect.OrphanClassifier.Classification;
import dev.tenon.server.internal.admin.inspect.OrphanClassifier.OrphanSource;
import dev.tenon.server.internal.admin.inspect.StateInspector;
import dev.tenon.server.internal.admin.view.OrphanView;
import dev.tenon.server.internal.text.EnumNames;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One search for orphans. The applications list the transactions that their resources store branches of, the core
 * picks the orphans, and the applications read those again. So a branch that was only passing through is not shown.
 */
final class OrphanSearch {
    private record Candidate(Classification classification, List<OrphanSource> sources) {}

    private final AdminBackend backend;
    private final @Nullable Long goneCluster;
    private final List<OrphanSource> sources;
    private final NavigableMap<RawXid, Candidate> candidates = new TreeMap<>();
    private final Map<String, String> unsearched = new TreeMap<>();

    /** For each reason, how many transactions it keeps off the list. */
    private final Map<String, Integer> leftOut = new TreeMap<>();

    OrphanSearch(AdminBackend backend, @Nullable String resource, @Nullable Long goneCluster) {
        this.backend = backend;
        this.goneCluster = goneCluster;
        sources = backend.inspect(StateInspector::orphanSources).stream()
                .filter(source -> resource == null || source.resource().equals(resource))
                .toList();
        if (resource != null && sources.isEmpty()) {
            throw AdminException.notFound("There is no database resource '" + resource + "'.");
        }
    }

    /** Asks one of the resource's applications. Another try may meet another, in case this one is stuck. */
    private static Wire.OrphanReply ask(OrphanSource source, OrphanRequest.Builder request) {
        if (source.finders().isEmpty()) {
            throw AdminException.conflict(
                    source.served()
                            ? "Its applications run a release of Tenon that cannot look for orphans. Upgrade one."
                            : "No application serves it. Start one.");
        }
        CompletableFuture<Wire.OrphanReply> answer = new CompletableFuture<>();
        source.finders()
                .get(ThreadLocalRandom.current().nextInt(source.finders().size()))
                .askAboutOrphans(request.setResource(source.resource()).build(), answer::complete);
        try {
            Wire.OrphanReply reply = answer.get();
            if (reply.hasFailure()) {
                throw AdminException.conflict(Formats.clip(reply.getFailure()));
            }
            return reply;
        } catch (InterruptedException | ExecutionException e) {
            Thread.currentThread().interrupt();
            throw AdminException.unavailable("This node is stopping.");
        }
    }

    /** Why a transaction that is not an orphan is left alone, as the end of a sentence. */
    private static String whyNoOrphan(RawXid xid, Classification classification) {
        String cluster = HexFormat.of().toHexDigits(xid.clusterId());
        return switch (classification) {
            case OTHER_CLUSTER ->
                "begun on cluster " + cluster + ", which this one was not restored from and which may be running."
                        + " If it is gone for good, say so with --gone-cluster " + cluster + " (goneCluster).";
            case BEFORE_DEADLINE ->
                "begun on cluster " + cluster + " and not timed out yet. Look again after the timeout.";
            default -> "live, so this cluster will finish it.";
        };
    }

    /** The earliest deadline first. A transaction's resources are never split between pages. */
    OrphanView.Page page(@Nullable RawXid only, @Nullable RawXid after, int limit) {
        Predicate<RawXid> wanted =
                xid -> (only == null || only.equals(xid)) && (after == null || xid.compareTo(after) > 0);
        for (OrphanSource source : sources) {
            runOrMarkUnsearched(source, () -> scan(source, wanted, limit + 1));
        }
        boolean more = candidates.size() > limit && candidates.pollLastEntry() != null;
        List<OrphanView> orphans = new ArrayList<>();
        for (OrphanSource source : sources) {
            runOrMarkUnsearched(source, () -> orphans.addAll(views(source)));
        }
        orphans.sort(Comparator.comparing(orphan -> RawXid.parse(orphan.xid())));
        List<String> notes = new ArrayList<>();
        unsearched.forEach((resource, why) -> notes.add("Resource '" + resource + "' was not searched. " + why));
        leftOut.forEach((why, count) ->
                notes.add("Left out: " + count + (count == 1 ? " transaction " : " transactions ") + why));
        String next = more ? candidates.lastKey().toString() : null;
        return new OrphanView.Page(orphans, List.copyOf(unsearched.keySet()), notes, next);
    }

    /** The transaction's branches in this search's one resource. Refuses all but orphans that take the action. */
    Wire.Orphan require(RawXid xid, String action) {
        OrphanSource source = sources.get(0);
        Classification classification = backend.read(state -> OrphanClassifier.classify(state, xid, goneCluster));
        if (!classification.isOrphan()) {
            throw AdminException.conflict(
                    "Transaction " + xid + " is no orphan. It is " + whyNoOrphan(xid, classification));
        }
        List<Wire.Orphan> stored = describe(source, Set.of(xid.toByteString()));
        if (stored.isEmpty()) {
            throw AdminException.notFound("Resource '" + source.resource() + "' has no branch of " + xid + ".");
        }
        if (!actions(source, classification).contains(action)) {
            throw AdminException.conflict("Transaction " + xid + " has " + EnumNames.of(classification)
                    + ", and no action reverses a decision.");
        }
        return stored.get(0);
    }

    /** Has an application finish the branches that {@link #require} returned. */
    void settle(RawXid xid, boolean commit) {
        Settle.Builder settle = Settle.newBuilder().setXid(xid.toByteString()).setCommit(commit);
        ask(sources.get(0), OrphanRequest.newBuilder().setSettle(settle));
    }

    private void scan(OrphanSource source, Predicate<RawXid> wanted, int kept) {
        String next = "";
        do {
            Wire.OrphanReply reply = ask(
                    source, OrphanRequest.newBuilder().setScan(Scan.newBuilder().setAfter(next)));
            List<RawXid> xids = reply.getXidsList().stream()
                    .map(OrphanSearch::xid)
                    .filter(wanted)
                    .toList();
            consider(source, xids, kept);
            next = reply.getNext();
        } while (!next.isEmpty());
    }

    private void consider(OrphanSource source, List<RawXid> xids, int kept) {
        Map<RawXid, Classification> classified = backend.read(state -> {
            Map<RawXid, Classification> all = new HashMap<>();
            xids.forEach(xid -> all.put(xid, OrphanClassifier.classify(state, xid, goneCluster)));
            return all;
        });
        classified.forEach((xid, classification) -> {
            if (classification.isOrphan()) {
                Candidate candidate =
                        candidates.computeIfAbsent(xid, unused -> new Candidate(classification, new ArrayList<>()));
                candidate.sources().add(source);
                if (candidates.size() > kept) {
                    candidates.pollLastEntry();
                }
            } else if (classification != Classification.LIVE) {
                leftOut.merge("in '" + source.resource() + "', " + whyNoOrphan(xid, classification), 1, Integer::sum);
            }
        });
    }

    private List<OrphanView> views(OrphanSource source) {
        Map<ByteString, Classification> wanted = new HashMap<>();
        candidates.forEach((xid, candidate) -> {
            if (candidate.sources().contains(source)) {
                wanted.put(xid.toByteString(), candidate.classification());
            }
        });
        return describe(source, wanted.keySet()).stream()
                .map(orphan -> view(source, orphan, Objects.requireNonNull(wanted.get(orphan.getXid()))))
                .toList();
    }

    /** Keeps only what was asked for, and each transaction once. */
    private static List<Wire.Orphan> describe(OrphanSource source, Set<ByteString> xids) {
        if (xids.isEmpty()) {
            return List.of();
        }
        Set<ByteString> unseen = new HashSet<>(xids);
        Describe.Builder describe = Describe.newBuilder().addAllXids(xids);
        Wire.OrphanReply reply = ask(source, OrphanRequest.newBuilder().setDescribe(describe));
        return reply.getOrphansList().stream()
                .filter(orphan -> unseen.remove(orphan.getXid()))
                .toList();
    }

    /** One resource that is out of reach does not hide the others' orphans. */
    private void runOrMarkUnsearched(OrphanSource source, Runnable step) {
        try {
            step.run();
        } catch (AdminException refusal) {
            unsearched.put(source.resource(), String.valueOf(refusal.getMessage()));
        }
    }

    private static RawXid xid(ByteString bytes) {
        return AdminException.parsing(() -> RawXid.from(bytes));
    }

    private static OrphanView view(OrphanSource source, Wire.Orphan orphan, Classification classification) {
        RawXid xid = xid(orphan.getXid());
        long writtenAt = orphan.getWrittenAt();
        return new OrphanView(
                xid.toString(),
                HexFormat.of().toHexDigits(xid.clusterId()),
                source.resource(),
                source.kind(),
                EnumNames.of(classification),
                writtenAt == 0 ? null : Instant.ofEpochMilli(writtenAt),
                Math.max(0, System.currentTimeMillis() - (writtenAt == 0 ? xid.deadline() : writtenAt)),
                orphan.getBranches(),
                orphan.getTablesList(),
                orphan.getRows(),
                orphan.getChangesList().stream()
                        .map(one -> new OrphanView.Change(
                                one.getTable(),
                                one.getKey(),
                                one.getColumn(),
                                one.hasBefore() ? one.getBefore() : null,
                                one.hasExpected() ? one.getExpected() : null))
                        .toList(),
                orphan.getMoreChanges(),
                orphan.getTrouble().isEmpty() ? null : orphan.getTrouble(),
                actions(source, classification));
    }

    /** No action reverses a known decision, but rows that cannot be undone may be kept, as for a parked branch. */
    private static List<String> actions(OrphanSource source, Classification classification) {
        if (classification == Classification.COMMITTED) {
            return List.of(OrphanView.COMMIT);
        }
        return classification == Classification.ROLLED_BACK && !source.kind().equals("jdbc")
                ? List.of(OrphanView.ROLL_BACK)
                : List.of(OrphanView.COMMIT, OrphanView.ROLL_BACK);
    }
}
