package dev.tenon.spring.internal.rpc;

import dev.tenon.client.Participation;
import dev.tenon.client.TenonException;
import dev.tenon.client.Xid;
import dev.tenon.spring.internal.IncomingXids;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.dubbo.common.constants.CommonConstants;
import org.apache.dubbo.common.extension.Activate;
import org.apache.dubbo.common.stream.StreamObserver;
import org.apache.dubbo.rpc.Filter;
import org.apache.dubbo.rpc.Invocation;
import org.apache.dubbo.rpc.Invoker;
import org.apache.dubbo.rpc.Result;
import org.apache.dubbo.rpc.RpcException;
import org.jspecify.annotations.Nullable;

/** Runs a Dubbo call that carries an xid as part of that transaction. */
@Activate(group = CommonConstants.PROVIDER, order = 100)
public final class DubboJoinFilter implements Filter {
    private volatile @Nullable IncomingXids incoming;

    /** Dubbo calls it with the Spring bean of this name. */
    public void setTenonIncomingXids(IncomingXids incoming) {
        this.incoming = incoming;
    }

    @Override
    public Result invoke(Invoker<?> invoker, Invocation invocation) {
        Object header = invocation.getObjectAttachment(DubboXidFilter.KEY);
        if (header == null) {
            return invoker.invoke(invocation);
        }
        IncomingXids rules = incoming;
        if (rules == null) {
            throw refusal("This provider cannot join a global transaction: Spring has not given it a Tenon.");
        }
        Xid xid;
        Participation part;
        try {
            xid = rules.read(List.of(header.toString()));
            part = rules.tenon().attach(xid);
        } catch (IllegalArgumentException | TenonException e) {
            throw refusal(String.valueOf(e.getMessage()));
        }
        if (Stream.of(invocation.getParameterTypes()).noneMatch(StreamObserver.class::isAssignableFrom)) {
            rules.allowHolding();
        }
        CompletableFuture<Throwable> failure = new CompletableFuture<>();
        Result result;
        try {
            result = invoker.invoke(invocation).whenCompleteWithContext((answer, thrown) -> {
                if (thrown != null || answer.hasException()) {
                    failure.complete(thrown == null ? answer.getException() : thrown);
                }
            });
        } catch (Throwable thrown) {
            part.fail(thrown);
            throw thrown;
        }
        if (failure.isDone()) {
            part.fail(failure.join());
            return result;
        }
        try {
            part.complete();
        } catch (TenonException e) {
            throw refusal(String.valueOf(e.getMessage()));
        }
        // An asynchronous method may still fail. Its answer leaves only after this has run.
        return result.whenCompleteWithContext((answer, thrown) -> {
            if (failure.isDone()) {
                rules.failAfterReturn(xid, failure.join());
            }
        });
    }

    private static RpcException refusal(String why) {
        return new RpcException(RpcException.BIZ_EXCEPTION, why);
    }
}
