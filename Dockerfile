# docker build -t weir .
# docker run -p 8080:8080 -v "$PWD":/etc/weir:ro -v weir-data:/var/lib/weir weir
# In weir.yaml, set listen: ":8080" and data_dir: /var/lib/weir.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /weir ./cmd/weir && mkdir -m 700 /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /weir /weir
COPY --from=build --chown=65532:65532 /data /var/lib/weir
COPY --from=build --chown=65532:65532 /data /tmp
USER 65532:65532
WORKDIR /etc/weir
EXPOSE 8080
ENTRYPOINT ["/weir"]
CMD ["serve"]
