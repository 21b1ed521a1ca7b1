package dev.tenon.spring.internal.http;

import dev.tenon.client.Tenon;
import dev.tenon.spring.internal.StarterContext;
import java.util.List;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.http.client.ClientHttpRequestInitializer;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;

/** Sets the header on Spring's HTTP clients, also on beans that were not made with Boot's builders. */
final class XidHeaderPostProcessor implements BeanPostProcessor {
    /** Not an interceptor, which would make the client buffer request bodies. */
    private final ClientHttpRequestInitializer initializer;

    XidHeaderPostProcessor(ConfigurableApplicationContext context) {
        StarterContext starter = new StarterContext(context);
        initializer = request ->
                starter.tenon().current().ifPresent(xid -> request.getHeaders().set(Tenon.XID_HEADER, xid.toString()));
    }

    void addTo(RestClient.Builder builder) {
        builder.requestInitializers(this::addTo);
    }

    void addTo(RestTemplate template) {
        addTo(template.getClientHttpRequestInitializers());
    }

    private void addTo(List<ClientHttpRequestInitializer> initializers) {
        if (!initializers.contains(initializer)) {
            initializers.add(initializer);
        }
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (bean instanceof RestTemplate template) {
            addTo(template);
        } else if (bean instanceof RestClient.Builder builder) {
            addTo(builder);
        } else if (bean instanceof RestClient client && isSprings(client)) {
            RestClient.Builder builder = client.mutate();
            addTo(builder);
            return builder.build();
        }
        return bean;
    }

    /** A copy of anything else, such as a test's mock, would lose what makes it different. */
    private static boolean isSprings(RestClient client) {
        return client.getClass().getName().equals("org.springframework.web.client.DefaultRestClient");
    }
}
