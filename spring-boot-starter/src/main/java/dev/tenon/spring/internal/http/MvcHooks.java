package dev.tenon.spring.internal.http;

import dev.tenon.client.Participation;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.core.PriorityOrdered;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.async.CallableProcessingInterceptor;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.config.annotation.AsyncSupportConfigurer;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/**
 * Sees what the filter cannot: an exception before a handler turns it into a response, and a controller's
 * {@code Callable} on another thread.
 */
final class MvcHooks implements HandlerExceptionResolver, WebMvcConfigurer, PriorityOrdered {
    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception failure) {
        if (request.getAttribute(JoinedRequest.ATTRIBUTE) instanceof JoinedRequest joined) {
            joined.fail(failure);
        }
        return null;
    }

    @Override
    public void configureAsyncSupport(AsyncSupportConfigurer configurer) {
        configurer.registerCallableInterceptors(new Callables());
    }

    /** Spring makes an exception from either method the request's result. */
    private static final class Callables implements CallableProcessingInterceptor {
        // A request's attributes are out of reach once it has timed out, and the part must end even then.
        @SuppressWarnings("ThreadLocalUsage")
        private final ThreadLocal<@Nullable Participation> current = new ThreadLocal<>();

        @Override
        public <T> void preProcess(NativeWebRequest request, Callable<T> task) {
            if (request.getAttribute(JoinedRequest.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST)
                    instanceof JoinedRequest joined) {
                current.set(joined.attach());
            }
        }

        @Override
        public <T> void postProcess(NativeWebRequest request, Callable<T> task, @Nullable Object result) {
            Participation part = current.get();
            current.remove();
            if (part != null && result instanceof Throwable failure) {
                part.fail(failure);
            } else if (part != null) {
                part.complete();
            }
        }
    }
}
