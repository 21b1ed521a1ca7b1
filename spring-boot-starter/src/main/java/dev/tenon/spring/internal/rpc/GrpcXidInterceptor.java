package dev.tenon.spring.internal.rpc;

import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;

/** Adds the xid to gRPC calls. */
record GrpcXidInterceptor(Tenon tenon) implements ClientInterceptor {
    static final Metadata.Key<String> KEY = Metadata.Key.of(Tenon.XID_HEADER, Metadata.ASCII_STRING_MARSHALLER);

    @Override
    public <Q, R> ClientCall<Q, R> interceptCall(MethodDescriptor<Q, R> method, CallOptions options, Channel next) {
        Xid xid = tenon.current().orElse(null);
        ClientCall<Q, R> call = next.newCall(method, options);
        if (xid == null) {
            return call;
        }
        return new ForwardingClientCall.SimpleForwardingClientCall<>(call) {
            @Override
            public void start(Listener<R> listener, Metadata headers) {
                headers.discardAll(KEY);
                headers.put(KEY, xid.toString());
                super.start(listener, headers);
            }
        };
    }
}
