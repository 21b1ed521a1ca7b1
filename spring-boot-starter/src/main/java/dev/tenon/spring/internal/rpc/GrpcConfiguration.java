package dev.tenon.spring.internal.rpc;

import dev.tenon.client.Tenon;
import dev.tenon.spring.internal.IncomingXids;
import io.grpc.ClientInterceptor;
import io.grpc.ServerInterceptor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.grpc.client.GlobalClientInterceptor;
import org.springframework.grpc.server.GlobalServerInterceptor;

/** Spring gRPC installs these by their annotations. Without it the application adds them by name. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "io.grpc.ServerInterceptor")
class GrpcConfiguration {
    @Bean
    @GlobalClientInterceptor
    ClientInterceptor tenonGrpcClientInterceptor(Tenon tenon) {
        return new GrpcXidInterceptor(tenon);
    }

    @Bean
    @GlobalServerInterceptor
    ServerInterceptor tenonGrpcServerInterceptor(IncomingXids incoming) {
        return new GrpcJoinInterceptor(incoming);
    }
}
