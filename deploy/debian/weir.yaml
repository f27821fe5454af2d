# Edit this, check it with `weir check -c /etc/weir/weir.yaml`, and run `systemctl enable --now weir`.
# Every user can read this file. Put secrets in /etc/weir/environment, with mode 600, and write ${NAME} here.
listen: 127.0.0.1:8080
upstream: http://127.0.0.1:3000
protect: true

admin: {listen: 127.0.0.1:9090}

# The only folder that the service may write.
data_dir: /var/lib/weir
