package dev.tenon.spring.internal.rpc;

import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.spring.internal.IncomingXids;
import java.util.Locale;
import org.apache.dubbo.common.constants.CommonConstants;
import org.apache.dubbo.common.extension.Activate;
import org.apache.dubbo.rpc.Invocation;
import org.apache.dubbo.rpc.Invoker;
import org.apache.dubbo.rpc.Result;
import org.apache.dubbo.rpc.cluster.filter.ClusterFilter;
import org.jspecify.annotations.Nullable;

/** Adds the xid to Dubbo calls. As a cluster filter it runs on the caller's thread, before any retry or fork. */
@Activate(group = CommonConstants.CONSUMER, order = Integer.MAX_VALUE)
public final class DubboXidFilter implements ClusterFilter {
    /** The Triple protocol turns keys to lower case. */
    static final String KEY = Tenon.XID_HEADER.toLowerCase(Locale.ROOT);

    private volatile @Nullable IncomingXids incoming;

    /** Dubbo calls it with the Spring bean of this name. */
    public void setTenonIncomingXids(IncomingXids incoming) {
        this.incoming = incoming;
    }

    @Override
    public Result invoke(Invoker<?> invoker, Invocation invocation) {
        Xid xid = incoming == null ? null : incoming.tenon().current().orElse(null);
        if (xid == null) {
            // Dubbo hands a provider's attachments on to its own calls, even those made with the transaction suspended.
            invocation.getObjectAttachments().remove(KEY);
        } else {
            invocation.setObjectAttachment(KEY, xid.toString());
        }
        return invoker.invoke(invocation);
    }
}
