package dev.tenon.jdbc.internal.xa;

import dev.tenon.client.internal.OrphanFinder;
import dev.tenon.jdbc.internal.xa.dialect.XaId;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** One resource's prepared branches, for an operator. The databases do not tell what a branch has written. */
record XaOrphans(XaPhaseTwo phaseTwo) implements OrphanFinder {
    @Override
    public Page scan(String after) throws SQLException {
        return new Page(List.copyOf(prepared().keySet()), "");
    }

    @Override
    public List<Wire.Orphan> describe(List<RawXid> xids, int bytesEach) throws SQLException {
        return prepared().entrySet().stream()
                .filter(transaction -> xids.contains(transaction.getKey()))
                .map(transaction -> Wire.Orphan.newBuilder()
                        .setXid(transaction.getKey().toByteString())
                        .setBranches(transaction.getValue().size())
                        .build())
                .toList();
    }

    @Override
    public void settle(RawXid xid, boolean commit) throws SQLException {
        List<XaId> branches = prepared().get(xid);
        if (branches == null) {
            throw new SQLException("Its branches are no longer prepared. Someone else has finished them.");
        }
        for (XaId branch : branches) {
            phaseTwo.finish(branch, commit);
        }
    }

    private Map<RawXid, List<XaId>> prepared() throws SQLException {
        return phaseTwo.prepared().stream().collect(Collectors.groupingBy(XaId::xid));
    }
}
