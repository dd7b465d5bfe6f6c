import java.security.cert.X509Certificate;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;

/** Connects to PORT with PROTOCOL, and sends its own subject as Java prints it. */
public final class TlsPeer {
  public static void main(String[] args) throws Exception {
    int port = Integer.parseInt(args[0]);
    try (SSLSocket socket = (SSLSocket) SSLSocketFactory.getDefault().createSocket("127.0.0.1", port)) {
      socket.setEnabledProtocols(new String[] {args[1]});
      X509Certificate own = (X509Certificate) socket.getSession().getLocalCertificates()[0];
      socket.getOutputStream().write(own.getSubjectX500Principal().getName().getBytes("UTF-8"));
    }
  }
}
